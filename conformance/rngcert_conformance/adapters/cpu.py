"""The CPU."""

import platform

import torch

from ..backend import Backend


class CpuBackend(Backend):
    features = frozenset({"compile", "complex", "float64"})

    def name(self) -> str:
        return f"CPU ({platform.machine()})"

    def get_rng_state(self) -> torch.Tensor:
        return torch.get_rng_state()

    def set_rng_state(self, state: torch.Tensor) -> None:
        torch.set_rng_state(state)
