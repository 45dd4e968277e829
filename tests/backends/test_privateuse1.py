"""An out-of-tree backend that rngcert knows only by its entry point."""

import os
import shutil
import sysconfig
from pathlib import Path

import pytest

from rngcert.gating.toml_source import TomlSource

TOY = Path(__file__).with_name("toy")


@pytest.fixture(autouse=True)
def _installed(tmp_path, monkeypatch):
    """The metadata that installing the package would write."""
    project = TomlSource(TOY / "pyproject.toml").data["project"]
    metadata = tmp_path / "site" / f"toy_backend-{project['version']}.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    ((group, points),) = project["entry-points"].items()
    (metadata / "entry_points.txt").write_text(f"[{group}]\ntoy = {points['toy']}\n")
    monkeypatch.setenv("PYTHONPATH", f"{metadata.parent}{os.pathsep}{TOY}")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    if not (shutil.which("ninja") and shutil.which("c++")):
        pytest.skip("the toy backend needs ninja and a C++ compiler")


def test_the_toy_backend_is_found_and_conforms(run):
    status, report = run("--device=toy", "-kGEN-0", "-kGEN-10", "-kOP-02", "-kOP-15")
    assert status == 0
    assert report["backend"]["adapter"] == "toy_backend.adapter:ToyBackend"
    assert report["backend"]["versions"]["toy-backend"] == "1.0"
    passed = {each["requirement"] for each in report["results"] if each["outcome"] == "pass"}
    assert passed >= {"GEN-01", "GEN-04", "GEN-10", "OP-02", "OP-15"}
