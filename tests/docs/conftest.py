"""Installing rngcert as the manual's readers do."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """A git repository with the working tree's files, so that no build litters the real one."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("tools", "conformance", "patches"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE", ".gitattributes"):
        shutil.copy(ROOT / name, folder)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Source"]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="session")
def install():
    """Makes a new environment that holds rngcert and nothing else. Returns its bin folder."""

    def pip(*arguments):
        subprocess.run([sys.executable, "-m", "pip", "-q", *map(str, arguments)], check=True)

    def install(folder, requirement):
        venv.create(folder)
        pip("wheel", "--no-deps", "--no-build-isolation", "-w", folder, requirement)
        pip("--python", folder / "bin/python", "install", "--no-deps", *folder.glob("*.whl"))
        return folder / "bin"

    return install
