"""The releases whose private parts the backport knows, and the one that this copy was built for.

setup.py reads this file too, so it imports nothing from the package.
"""

import importlib.util
from pathlib import Path
from types import ModuleType

RELEASE = "0.2.0"
# For each minor version of torch, the releases of torch_xla.
SUPPORTED = {"2.8": ("2.8.0", "2.8.1"), "2.9": ("2.9.0",)}
NEEDS = "xla_philox needs " + ", or ".join(
    f"torch {torch}.x with torch_xla {' or '.join(xla)}" for torch, xla in SUPPORTED.items()
)
# The build writes the wheel's version into this file, beside the extension.
BUILT = Path(__file__).with_name("built.txt")


def minor(torch_version: str) -> str:
    return ".".join(torch_version.split(".")[:2])


def for_torch(torch_version: str) -> str:
    """The version of the wheel for this torch, such as 0.2.0+torch2.9."""
    return f"{RELEASE}+torch{minor(torch_version)}"


def built() -> str:
    return BUILT.read_text(encoding="utf-8") if BUILT.exists() else RELEASE


def import_torch_xla() -> ModuleType:
    for name in ("torch", "torch_xla"):
        if importlib.util.find_spec(name) is None:
            raise ImportError(f"{NEEDS}, but {name} is not installed")
    import torch

    try:
        import torch_xla
    except ImportError as error:
        message = f"{NEEDS}, but torch_xla does not load with torch {torch.__version__}: {error}"
        raise ImportError(message) from error
    return torch_xla


def check_supported() -> None:
    """Runs before the extension is loaded, since another torch than its own can crash it."""
    import torch
    import torch_xla

    torch_version, xla_version = (str(m.__version__).split("+")[0] for m in (torch, torch_xla))
    if xla_version not in SUPPORTED.get(minor(torch_version), ()):
        raise ImportError(f"{NEEDS}, but found torch {torch_version} with torch_xla {xla_version}")
    built_for = built().partition("+torch")[2]
    if not built_for:
        raise ImportError(f"{BUILT.parent} holds only xla_philox's sources; install it with pip")
    if built_for != minor(torch_version):
        raise ImportError(
            f"this xla_philox was built for torch {built_for}, but found torch {torch_version}. "
            f"Install the wheel of xla-philox {for_torch(torch_version)}, or build it again."
        )
