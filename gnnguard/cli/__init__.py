"""The `gnnguard` command."""

from __future__ import annotations

import argparse
import os
import sys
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
        status = arguments.execute(arguments)
        print(end="", flush=True)
        return status
    except BrokenPipeError:  # as after `| head`. Python would flush once more at its exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except SetupError as error:
        parser.exit(2, f"{error}\n")
    except KeyboardInterrupt:
        return 130
