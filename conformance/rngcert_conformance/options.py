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
        help="import MODULE, or call MODULE:FUNCTION, before loading the backend; may be repeated",
    )
    group.addoption(
        "--rngcert-adapter", metavar="MODULE:CLASS", help="use this adapter, not the device's own"
    )
    group.addoption(
        "--rngcert-feature",
        action="append",
        default=[],
        metavar="NAME",
        help="claim a feature on top of the adapter's; may be repeated",
    )
    group.addoption(
        "--rngcert-fork",
        action="store_true",
        help="fork new processes from one that has imported the backend",
    )
    group.addoption(
        "--rngcert-unloaded",
        action="store_true",
        help="with -m new_process: load the backend only in the new processes",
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


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "presumes(*ids): skip if these fail; see premises.py")


def source(config: pytest.Config) -> tuple[str, tuple[str, ...], str | None, tuple[str, ...]]:
    """The arguments of `backend.load` for this run."""
    device, imports, adapter, features = (
        config.getoption(f"rngcert_{name}") for name in ("device", "import", "adapter", "feature")
    )
    return device, tuple(imports), adapter, tuple(features)


def as_arguments(config: pytest.Config) -> list[str]:
    """The options of this run, as arguments for another."""
    arguments = [
        f"--rngcert-{name}={value}"
        for name in ("import", "feature")
        for value in config.getoption(f"rngcert_{name}")
    ]
    for name in ("device", "adapter", "profile", "threads", "reference"):
        if (value := config.getoption(f"rngcert_{name}")) is not None:
            arguments.append(f"--rngcert-{name}={value}")
    return arguments
