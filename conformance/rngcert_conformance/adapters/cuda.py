"""NVIDIA GPUs."""

import torch

from ..backend import Backend


class CudaBackend(Backend):
    features = Backend.features | {"compile", "functional_rng", "graphsafe", "lazy_init"}

    def name(self) -> str:
        return torch.cuda.get_device_name(self.device)

    def versions(self) -> dict[str, str]:
        return {**super().versions(), "cuda": str(torch.version.cuda)}
