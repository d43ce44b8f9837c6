"""Check a dataset's graphs. Exits with 1 if there are errors, and 2 if it cannot be loaded."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import inspect
import operator
import os
import sys

import gnnguard


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target",
        metavar="package.module:dataset",
        help="a graph, a dataset, or a function or class that gives one when called",
    )
    parser.add_argument("--json", action="store_true", help="print every finding as JSON")
    parser.add_argument("--strict", action="store_true", help="exit with 1 for warnings too")


def execute(arguments: argparse.Namespace) -> int:
    module, _, name = arguments.target.partition(":")
    if module.endswith(".py") or "/" in module:
        arguments.parser.error(
            f"expected package.module:dataset, not the path {module!r}. "
            "For `dataset` in data/mine.py, write data.mine:dataset"
        )
    if not module or not name:
        arguments.parser.error(f"expected package.module:dataset, not {arguments.target!r}")
    sys.path.insert(0, os.getcwd())  # as `python -m` does
    try:
        with contextlib.redirect_stdout(sys.stderr):  # the dataset's prints must not spoil JSON
            source = operator.attrgetter(name)(importlib.import_module(module))
            report = gnnguard.check(
                source() if inspect.isroutine(source) or inspect.isclass(source) else source
            )
    except (Exception, SystemExit) as error:
        arguments.parser.exit(
            2, f"gnnguard: cannot check {arguments.target}: {type(error).__name__}: {error}\n"
        )
    print(report.to_json() if arguments.json else report)
    return int(any(arguments.strict or finding.severity == "error" for finding in report))
