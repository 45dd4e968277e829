"""Proof that the suite catches faults. `--faults=REGEX` narrows the inner run to some of them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from rngcert_conformance.spec import REQUIREMENTS

HERE = Path(__file__).parent


@pytest.fixture
def faults(monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    from faulty import FAULTS

    return FAULTS.values()


def test_every_requirement_has_a_fault(faults):
    assert {fault.requirement for fault in faults} == set(REQUIREMENTS)


@pytest.mark.parametrize(("device", "imports"), [("cpu", []), ("xla", ["xla_philox"])])
def test_each_fault_is_caught_and_its_twin_passes(faults, tmp_path, device, imports):
    # A process of its own, because importing the backport changes torch for good.
    command = [
        *(sys.executable, "-m", "pytest", "-q", "--tb=no", "-p", "faulty.proof"),
        *("-p", "rngcert_conformance.options", "--pyargs", "rngcert_conformance.checks"),
        *(f"--rngcert-device={device}", "--rngcert-profile=cuda", "--rngcert-fork"),
        *(f"--rngcert-import={module}" for module in imports),
    ]
    path = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, "PJRT_DEVICE": "CPU"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    lines = done.stdout.splitlines()
    caught = {line.removeprefix("caught ") for line in lines if line.startswith("caught ")}
    expected = {fault.name for fault in faults if fault.device == device}
    assert (done.returncode, caught) == (0, expected), done.stdout + done.stderr
