"""Entry point. Each module in `rngcert.commands` adds one subcommand."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence
from importlib.metadata import version

from rngcert import commands
from rngcert.errors import COULD_NOT_RUN, CommandError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rngcert",
        description="Patch, check and gate torch.Generator on a PyTorch backend.",
        epilog="Exit status: 0 holds, 1 does not hold, 2 could not run.",
    )
    parser.add_argument("--version", action="version", version=f"rngcert {version('rngcert')}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    try:
        return args.handler(args)
    except CommandError as error:
        print(f"rngcert: {error}", file=sys.stderr)
        return error.status
    except KeyboardInterrupt:
        print("rngcert: interrupted", file=sys.stderr)
        return COULD_NOT_RUN
