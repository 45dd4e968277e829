"""Faulty backends. Each is a healthy one, the CPU or XLA with the backport, plus one fault."""

from . import (
    cuda_numbers,
    defaults,
    devices,
    distributions,
    execution,
    generators,
    newer_torch,
    ops,
    programs,
)
from .inject import FAULTS

__all__ = [
    "FAULTS",
    "cuda_numbers",
    "defaults",
    "devices",
    "distributions",
    "execution",
    "generators",
    "newer_torch",
    "ops",
    "programs",
]
