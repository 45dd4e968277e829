"""The wheels of `make dist`, in a new environment outside the checkout, with no compiler.

They are tried with the Python, torch and torch_xla that run these tests.
"""

import json
import os
import re
import subprocess
import sys
import venv
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DIST = ROOT / os.environ.get("RNGCERT_DIST", "")
TORCH = ".".join(version("torch").split(".")[:2])
PYTHON_TAG = f"cp{sys.version_info.major}{sys.version_info.minor}"

pytestmark = pytest.mark.skipif("RNGCERT_DIST" not in os.environ, reason="`make dist` runs these")


@pytest.fixture(scope="module")
def wheel():
    (path,) = DIST.glob(f"xla_philox-*+torch{TORCH}-{PYTHON_TAG}-*.whl")
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a program of an environment that is like a hosted notebook's before any installing."""
    folder = tmp_path_factory.mktemp("host")
    venv.create(folder, symlinks=True)
    pins = [f"{name}=={version(name)}" for name in ("torch", "torch_xla", "scipy")]
    packages = [*pins, "ipykernel", "nbclient", "pip"]
    subprocess.run(["uv", "pip", "install", "-q", "--python", folder, *packages], check=True)
    # IPython runs %pip in $SHELL, which not every machine sets, or else in the sh on the path.
    (folder / "bin/sh").symlink_to("/bin/sh")
    environment = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "SHELL")
    }
    environment |= {"PATH": str(folder / "bin"), "JUPYTER_DATA_DIR": str(folder / "jupyter")}

    def run(*command, **variables):
        done = subprocess.run(
            command, cwd=folder, env=environment | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def notebook_output(run, tmp_path_factory):
    """Runs the notebook, which installs both wheels. Only its first cell is replaced."""
    (rngcert,) = DIST.glob("rngcert-*.whl")
    settings = {
        "WHEELS": str(DIST),
        "RNGCERT": str(rngcert),
        "TORCH": version("torch"),
        "TORCH_XLA": f"torch_xla=={version('torch_xla')}",
    }
    notebook = json.loads((ROOT / "examples/quickstart.ipynb").read_text())
    first = next(cell for cell in notebook["cells"] if cell["cell_type"] == "code")
    assert re.findall(r"^(\w+) = ", "".join(first["source"]), re.M) == list(settings)
    first["source"] = [f"{name} = {value!r}\n" for name, value in settings.items()]
    path = tmp_path_factory.mktemp("notebook") / "quickstart.ipynb"
    path.write_text(json.dumps(notebook))
    run("jupyter-execute", "--inplace", "--timeout=600", path)
    cells = json.loads(path.read_text())["cells"]
    outputs = (output for cell in cells for output in cell.get("outputs", ()))
    return "".join("".join(output.get("text", "")) for output in outputs)


def test_the_wheel_is_manylinux_and_carries_no_library_but_its_own(wheel):
    assert "manylinux_2_" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        (library,) = (name for name in archive.namelist() if ".so" in name)
    assert library.startswith("xla_philox/rng_native.")


def test_the_notebook_installs_the_wheels_and_gives_its_numbers(notebook_output, wheel):
    assert re.search(r"\d+ pass", notebook_output)
    assert f"xla-philox {wheel.name.split('-')[1]}" in notebook_output
    assert "0.3990, 0.5167, 0.0249, 0.9401, 0.9459" in notebook_output


@pytest.mark.usefixtures("notebook_output")
def test_the_readme_gives_its_numbers_when_the_variable_stands_in_for_the_import(run):
    program = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[0]
    numbers = program.rpartition("# ")[2].strip()
    assert numbers.startswith("0.3990")
    assert "import xla_philox" in program
    stock = program.replace("import xla_philox", "import torch_xla")
    assert numbers in run("python", "-c", stock, XLA_PHILOX="1")
