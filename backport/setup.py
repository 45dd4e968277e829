"""Compiles the series' rng/ folder, and our stand-ins for upstream, against torch's headers.

A build is for the torch that it imports. `make dist` joins the wheels of two builds, so nothing but
the extension may depend on that torch.
"""

import os
import runpy
import shutil
import sys
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

versions = runpy.run_path("xla_philox/versions.py")

try:
    import torch
    from torch.utils.cpp_extension import BuildExtension, CppExtension
except ImportError as error:
    raise SystemExit(f"xla-philox is built against the installed torch: {error}") from error

if versions["minor"](torch.__version__) not in versions["SUPPORTED"]:
    raise SystemExit(f"{versions['NEEDS']}, but found torch {torch.__version__}")
OPTIMIZE = os.environ.get("XLA_PHILOX_OPTIMIZE", "1")
# What was compiled for another torch must never be taken to be up to date.
BUILD = Path("build", f"{sys.implementation.cache_tag}-torch{torch.__version__}-O{OPTIMIZE}")

INCLUDE = Path("csrc/include")
SERIES = INCLUDE / "torch_xla/csrc/rng"
# Each has a private name that another file of its folder has too, so they cannot be bundled.
APART = ("philox.cpp", "run_builder.cpp")


def bundled(name: str, sources: list[Path]) -> Path:
    """One translation unit for `sources`. Parsing torch's headers is most of the build."""
    path = BUILD / name
    path.parent.mkdir(parents=True, exist_ok=True)
    text = b"".join(b'#include "%s"\n' % bytes(source.resolve()) for source in sources)
    if not path.exists() or path.read_bytes() != text:  # Writing makes ninja compile it again.
        path.write_bytes(text)
    return path


def folders(*names: str) -> list[Path]:
    return [path for name in names for path in sorted((SERIES / name).glob("*.cpp"))]


lowering = folders("spec", "lowering")
sources = [
    bundled("bindings.cpp", [*sorted(Path("csrc").glob("*.cpp")), *folders("python")]),
    bundled("operators.cpp", folders("state", "operators")),
    bundled("lowering.cpp", [path for path in lowering if path.name not in APART]),
    *(path for path in lowering if path.name in APART),
]


class BuildPython(build_py):
    """Also puts the .pth file at the top of site-packages, where Python reads it."""

    def run(self) -> None:
        # The wheel takes all of this folder, with any file that an earlier version left there.
        shutil.rmtree(self.build_lib, ignore_errors=True)
        super().run()
        self.copy_file("xla_philox.pth", str(Path(self.build_lib, "xla_philox.pth")))


setup(
    version=versions["RELEASE"],
    ext_modules=[
        CppExtension(
            f"xla_philox.{versions['subpackage'](torch.__version__)}.rng_native",
            list(map(str, sources)),
            include_dirs=[str(INCLUDE.resolve())],
            extra_compile_args=[f"-O{OPTIMIZE}", "-g0", "-fvisibility=hidden"],
        )
    ],
    cmdclass={"build_ext": BuildExtension, "build_py": BuildPython},
    options={"build": {"build_base": str(BUILD)}},
)
