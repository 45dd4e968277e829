"""The suite's command-line options, as a pytest plugin.

pytest reads no conftest of a `--pyargs` package before it parses the command line, so such a run
names this plugin: `pytest -p rngcert_conformance.options --pyargs rngcert_conformance.checks`.
"""

import argparse

import pytest

from .spec import PROFILES


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rngcert", "torch.Generator conformance")
    group.addoption(
        "--rngcert-device", default="cpu", metavar="DEVICE", help="device to check (default: cpu)"
    )
    group.addoption(
        "--rngcert-profile",
        default=PROFILES[0],
        choices=PROFILES,
        help=f"requirements to check (default: {PROFILES[0]})",
    )
    group.addoption(
        "--rngcert-import",
        action="append",
        default=[],
        metavar="MODULE",
        help="import MODULE before loading the backend; may be repeated",
    )
    group.addoption(
        "--rngcert-threads",
        type=_positive,
        metavar="N",
        help="resident threads of the GPU whose numbers the cuda profile expects",
    )
    group.addoption(
        "--rngcert-reference",
        metavar="FILE",
        help="a recording for the cuda profile to compare with, in place of the model",
    )


def as_arguments(config: pytest.Config) -> list[str]:
    """The options of this run, as arguments for another."""
    arguments = [f"--rngcert-import={module}" for module in config.getoption("rngcert_import")]
    for name in ("device", "profile", "threads", "reference"):
        if (value := config.getoption(f"rngcert_{name}")) is not None:
            arguments.append(f"--rngcert-{name}={value}")
    return arguments
