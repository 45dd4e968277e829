"""Compiles the series' rng/ folder, and our stand-ins for upstream, against torch's headers."""

from pathlib import Path

from setuptools import setup

try:
    import torch
    from torch.utils.cpp_extension import BuildExtension, CppExtension
except ImportError as error:
    raise SystemExit(f"xla-philox is built against the installed torch 2.9: {error}") from error

if not torch.__version__.startswith("2.9."):
    raise SystemExit(f"xla-philox needs torch 2.9.x, but found torch {torch.__version__}")

INCLUDE = Path("csrc/include")
SERIES = INCLUDE / "torch_xla/csrc/rng"
# These need upstream's headers. csrc/backend.cpp takes their place.
NEEDS_UPSTREAM = {"backend.cpp", "hooks.cpp"}

sources = [*Path("csrc").glob("*.cpp")]
sources += [path for path in SERIES.glob("*.cpp") if path.name not in NEEDS_UPSTREAM]

setup(
    ext_modules=[
        CppExtension(
            "xla_philox.rng_native",
            sorted(map(str, sources)),
            include_dirs=[str(INCLUDE.resolve())],
            extra_compile_args=["-O1", "-g0", "-fvisibility=hidden"],
        )
    ],
    cmdclass={"build_ext": BuildExtension},
)
