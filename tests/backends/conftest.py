import json
import subprocess
import sys

import pytest


@pytest.fixture
def run(tmp_path):
    """`rngcert run` under any interpreter. Returns its exit status and its report."""

    def run(*arguments, python=sys.executable):
        path = tmp_path / "report.json"
        done = subprocess.run([python, "-m", "rngcert", "run", *arguments, f"--json={path}"])
        assert path.exists(), "the run could not start"
        return done.returncode, json.loads(path.read_text())

    return run
