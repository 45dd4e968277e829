"""The releases whose private parts the backport knows."""

import importlib.util

TORCH = "2.9"
TORCH_XLA = "2.9.0"
NEEDS = f"xla_philox needs torch {TORCH}.x with torch_xla {TORCH_XLA}"


def check_installed() -> None:
    for name in ("torch", "torch_xla"):
        if importlib.util.find_spec(name) is None:
            raise ImportError(f"{NEEDS}, but {name} is not installed")


def check_supported() -> None:
    import torch
    import torch_xla

    torch_version, xla_version = (str(m.__version__).split("+")[0] for m in (torch, torch_xla))
    if not torch_version.startswith(f"{TORCH}.") or xla_version != TORCH_XLA:
        raise ImportError(f"{NEEDS}, but found torch {torch_version} with torch_xla {xla_version}")
