"""The `gnnguard` command."""

from __future__ import annotations

import argparse
from typing import Sequence

from .. import __version__
from ..core.errors import SetupError
from . import check, doctor, run, verify


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="gnnguard", description="Guards and repairs for PyTorch Geometric and DGL."
    )
    parser.add_argument("--version", action="version", version=f"gnnguard {__version__}")
    commands = parser.add_subparsers(required=True, dest="command")
    for command in (run, verify, doctor, check):
        name = command.__name__.rpartition(".")[2]
        summary = command.__doc__
        subparser = commands.add_parser(name, help=summary, description=summary)
        command.add_arguments(subparser)
        subparser.set_defaults(execute=command.execute, parser=subparser)
    arguments = parser.parse_args(argv)
    try:
        return arguments.execute(arguments)
    except SetupError as error:
        parser.exit(2, f"{error}\n")
    except KeyboardInterrupt:
        return 130
