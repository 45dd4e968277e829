"""The Python tests that the series brings, on the backport. CI cannot build the series."""

import subprocess
import sys
from pathlib import Path

import pytest

TESTS = sorted((Path(__file__).parents[2] / "patches/files/test/rng").glob("test_*.py"))
# These choose a lowering as they are imported, which holds for the process.
WITH_SETTINGS = [file for file in TESTS if "os.environ" in file.read_text()]
RUN = """
import sys, unittest
import xla_philox

for name, module in list(sys.modules.items()):
    if name.startswith("xla_philox.rng"):
        sys.modules[name.replace("xla_philox", "torch_xla._internal")] = module
unittest.main(module=None)
"""


@pytest.mark.parametrize(
    "files", [sorted({*TESTS} - {*WITH_SETTINGS}), WITH_SETTINGS], ids=["plain", "accelerator"]
)
def test_they_pass(files):
    assert files
    names = [file.stem for file in files]
    subprocess.run([sys.executable, "-B", "-c", RUN, *names], cwd=files[0].parent, check=True)
