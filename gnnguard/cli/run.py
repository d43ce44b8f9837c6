"""Run an unmodified program, and every Python that it starts, under gnnguard."""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from ..core import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--strict] [--report] (script.py | -m module) [ARGS ...]"
    parser.add_argument("--strict", action="store_true", help="turn every repair into an error")
    parser.add_argument("--report", action="store_true", help="end with what stepped in, and where")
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
    if arguments.report:
        folder = os.environ[report.FOLDER_VARIABLE] = tempfile.mkdtemp(prefix="gnnguard-report-")
        os.environ[report.PROCESS_VARIABLE] = str(os.getpid())
    if os.name != "nt":  # the program takes this process over, so every signal reaches it once
        os.execv(sys.executable, command)
    # On Windows exec would not wait for the program.
    signal.signal(signal.SIGINT, lambda *_: None)  # the console sends it to the program too
    status = subprocess.call(command)
    if arguments.report:
        report.show(folder)
    return status
