"""Command-line arguments that several commands take."""

import argparse

from rngcert_conformance.spec import FEATURES


def add_backend(parser: argparse.ArgumentParser) -> None:
    """Adds what `rngcert_conformance.backend.load` takes, as `device`, `imports` and `adapter`."""
    parser.add_argument("--device", required=True, help="for example cpu, cuda:1 or xla")
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="MODULE",
        help="import MODULE before loading the backend, or with MODULE:FUNCTION also call its "
        "set-up function; may be repeated",
    )
    parser.add_argument(
        "--adapter", metavar="MODULE:CLASS", help="use this adapter, not the device's own"
    )


def add_features(parser: argparse.ArgumentParser) -> None:
    """Adds `load`'s last argument, as `features`."""
    parser.add_argument(
        "--feature",
        dest="features",
        action="append",
        default=[],
        choices=FEATURES,
        metavar="NAME",
        help=f"claim one of {', '.join(FEATURES)} on top of the adapter's; may be repeated",
    )
