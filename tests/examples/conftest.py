import importlib.util
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def load_example() -> Callable[[str], ModuleType]:
    """Imports an example into this process, under the backport."""
    importlib.import_module("xla_philox")

    def load(name: str) -> ModuleType:
        spec = importlib.util.spec_from_file_location(f"example_{name}", EXAMPLES / f"{name}.py")
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load


@pytest.fixture(scope="session")
def run_example() -> Callable[..., str]:
    """Runs an example in a new process, as the manual says to. Returns its last line."""

    def run(name: str, *arguments: object, backport: bool = True) -> str:
        launcher = ["-m", "xla_philox"] if backport else []
        command = [sys.executable, *launcher, str(EXAMPLES / f"{name}.py"), *map(str, arguments)]
        environment = {"PJRT_DEVICE": "CPU", **os.environ}
        result = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()[-1]

    return run
