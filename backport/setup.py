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


def bundled(name: str, sources: list[Path]) -> Path:
    """One translation unit for `sources`. Parsing torch's headers is most of the build."""
    path = Path("build", name)
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f'#include "{source.resolve()}"\n' for source in sources))
    return path


def folders(*names: str) -> list[Path]:
    return [path for name in names for path in sorted((SERIES / name).glob("*.cpp"))]


sources = [
    bundled("bindings.cpp", [*sorted(Path("csrc").glob("*.cpp")), *folders("python")]),
    bundled("operators.cpp", folders("state", "operators")),
    *folders("layout", "lowering"),
]

setup(
    ext_modules=[
        CppExtension(
            "xla_philox.rng_native",
            list(map(str, sources)),
            include_dirs=[str(INCLUDE.resolve())],
            extra_compile_args=["-O1", "-g0", "-fvisibility=hidden"],
        )
    ],
    cmdclass={"build_ext": BuildExtension},
)
