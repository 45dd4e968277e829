"""Command-line arguments that several commands take."""

import argparse


def add_backend(parser: argparse.ArgumentParser) -> None:
    """Adds what `rngcert_conformance.backend.load` takes, as `device` and `imports`."""
    parser.add_argument("--device", required=True, help="for example cpu, cuda:1 or xla")
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="import MODULE before loading the backend; may be repeated",
    )
