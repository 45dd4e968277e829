"""The CPU."""

import platform
from contextlib import AbstractContextManager
from typing import Any

import torch

from ..backend import Backend
from . import newer_torch


class CpuBackend(Backend):
    features = frozenset(
        {
            "autocast",
            "bare_fork_rng",
            "compile",
            "complex",
            "dynamic_shapes",
            "eager_kernels",
            "export",
            "float64",
            "independent_poisson",
            "large_rates",
            "small_concentrations",
            "value_checks",
        }
    )

    def __init__(self, device: str) -> None:
        super().__init__(device)
        if "stateless" in newer_torch.offered("CPU"):
            self.features |= {"stateless"}

    def name(self) -> str:
        return f"CPU ({platform.machine()})"

    def manual_seed(self, seed: int) -> None:
        # torch.manual_seed does this too, after formatting a stack trace for each unstarted device.
        torch.default_generator.manual_seed(seed)

    def get_rng_state(self) -> torch.Tensor:
        return torch.get_rng_state()

    def set_rng_state(self, state: torch.Tensor) -> None:
        torch.set_rng_state(state)

    def fork_rng(self) -> AbstractContextManager[Any]:
        return torch.random.fork_rng(devices=[])
