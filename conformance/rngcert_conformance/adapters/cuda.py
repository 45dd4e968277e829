"""NVIDIA GPUs."""

import torch

from ..backend import Backend
from . import newer_torch


class CudaBackend(Backend):
    features = Backend.features | {
        "autocast",
        "bare_fork_rng",
        "compile",
        "dtensor",
        "dynamic_shapes",
        "export",
        "functional_rng",
        "graphsafe",
        "lazy_init",
    }

    def __init__(self, device: str) -> None:
        super().__init__(device)
        if torch.cuda.device_count() == 0:
            raise RuntimeError("torch sees no CUDA device")
        if torch.cuda.device_count() > 1:
            self.features |= {"multi_device"}
        self.features |= newer_torch.offered("CUDA")

    def name(self) -> str:
        return torch.cuda.get_device_name(self.device)

    def versions(self) -> dict[str, str]:
        return {**super().versions(), "cuda": str(torch.version.cuda)}
