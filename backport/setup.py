"""Compiles the series' rng/ folder, and our stand-ins for upstream, against torch's headers."""

import os
import runpy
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

TORCH = versions["minor"](torch.__version__)
if TORCH not in versions["SUPPORTED"]:
    raise SystemExit(f"{versions['NEEDS']}, but found torch {torch.__version__}")
VERSION = versions["for_torch"](TORCH)
TORCH_XLA = versions["SUPPORTED"][TORCH]
OPTIMIZE = os.environ.get("XLA_PHILOX_OPTIMIZE", "1")
# What was compiled for another torch must never be taken to be up to date.
BUILD = Path("build", f"{sys.implementation.cache_tag}-torch{torch.__version__}-O{OPTIMIZE}")

INCLUDE = Path("csrc/include")
SERIES = INCLUDE / "torch_xla/csrc/rng"


def bundled(name: str, sources: list[Path]) -> Path:
    """One translation unit for `sources`. Parsing torch's headers is most of the build."""
    path = BUILD / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f'#include "{source.resolve()}"\n' for source in sources))
    return path


def folders(*names: str) -> list[Path]:
    return [path for name in names for path in sorted((SERIES / name).glob("*.cpp"))]


sources = [
    bundled("bindings.cpp", [*sorted(Path("csrc").glob("*.cpp")), *folders("python")]),
    bundled("operators.cpp", folders("state", "operators")),
    *folders("spec", "lowering"),
]


class BuildNative(BuildExtension):
    """Also records which torch the extension is for."""

    def run(self) -> None:
        super().run()
        extension = Path(self.get_ext_fullpath("xla_philox.rng_native"))
        extension.with_name(versions["BUILT"].name).write_text(VERSION, encoding="utf-8")


class BuildPython(build_py):
    """Also puts the .pth file at the top of site-packages, where Python reads it."""

    def run(self) -> None:
        super().run()
        self.copy_file("xla_philox.pth", str(Path(self.build_lib, "xla_philox.pth")))


setup(
    version=VERSION,
    install_requires=[
        "protobuf>=4.22",
        f"torch=={TORCH}.*",
        f"torch_xla>={TORCH_XLA[0]},<={TORCH_XLA[-1]}",
    ],
    ext_modules=[
        CppExtension(
            "xla_philox.rng_native",
            list(map(str, sources)),
            include_dirs=[str(INCLUDE.resolve())],
            extra_compile_args=[f"-O{OPTIMIZE}", "-g0", "-fvisibility=hidden"],
        )
    ],
    cmdclass={"build_ext": BuildNative, "build_py": BuildPython},
    options={"build": {"build_base": str(BUILD)}},
)
