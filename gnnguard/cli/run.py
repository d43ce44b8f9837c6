"""Run an unmodified program, and every Python that it starts, under gnnguard."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--strict] (script.py | -m module) [ARGS ...]"
    parser.add_argument("--strict", action="store_true", help="turn every repair into an error")
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="a module to run")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a script and its arguments")


def execute(arguments: argparse.Namespace) -> int:
    if arguments.module:
        program = ["-m", *arguments.module, *arguments.script]  # argparse splits them at a `--`
    elif arguments.script:
        program = arguments.script
    else:
        arguments.parser.error("name a script, or a module with -m")

    if arguments.strict:
        os.environ["GNNGUARD_STRICT"] = "1"
    # A sitecustomize on the path also reaches Pythons started later, such as torchrun's ranks.
    paths = [str(Path(__file__).with_name("bootstrap")), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    command = [sys.executable, *program]
    if os.name == "nt":  # exec does not wait for the program there
        return subprocess.call(command)
    os.execv(sys.executable, command)
