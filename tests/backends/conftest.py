import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

TOY = Path(__file__).with_name("toy")


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """The toy backend, with the metadata that installing it would write."""
    tomllib = pytest.importorskip("tomllib")
    project = tomllib.loads((TOY / "pyproject.toml").read_text())["project"]
    metadata = tmp_path / "site" / f"toy_backend-{project['version']}.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    ((group, points),) = project["entry-points"].items()
    (metadata / "entry_points.txt").write_text(f"[{group}]\ntoy = {points['toy']}\n")
    monkeypatch.setenv(
        "PYTHONPATH",
        os.pathsep.join(map(str, [metadata.parent, TOY, TOY.parent])),
        prepend=os.pathsep,
    )
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    if not (shutil.which("ninja") and shutil.which("c++")):
        pytest.skip("the toy backend needs ninja and a C++ compiler")


@pytest.fixture
def run(tmp_path):
    """`rngcert run` under any interpreter. Returns its exit status and its report."""

    def run(*arguments, python=sys.executable):
        path = tmp_path / "report.json"
        done = subprocess.run([python, "-m", "rngcert", "run", *arguments, f"--json={path}"])
        assert path.exists(), "the run could not start"
        return done.returncode, json.loads(path.read_text())

    return run
