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
from ..core.table import table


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
        return _run_and_report(command)
    if os.name == "nt":  # exec does not wait for the program there
        return subprocess.call(command)
    os.execv(sys.executable, command)


def _run_and_report(command: list[str]) -> int:
    with tempfile.TemporaryDirectory(prefix="gnnguard-report-") as folder:
        program = subprocess.Popen(command, env={**os.environ, report.VARIABLE: folder})
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends it to the program too
        signal.signal(signal.SIGTERM, lambda *_: program.terminate())
        status = program.wait()
        counts = report.collect(folder)
    rows = [(patch_id, str(times), site) for (patch_id, site), times in counts.most_common()]
    summary = f"\n{table([('patch', 'times', 'at'), *rows])}" if rows else " never."
    print(f"gnnguard stepped in:{summary}", file=sys.stderr, flush=True)
    if status < 0:  # end by the same signal
        if -status in (signal.SIGINT, signal.SIGTERM):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status if status >= 0 else 128 - status
