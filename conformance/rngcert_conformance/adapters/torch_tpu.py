"""TorchTPU, as the device `tpu`.

NOT RUN: TorchTPU adds its device only on a machine with a chip. This adapter was written from the
Python source of torch-tpu 0.2.0, and its claims are what that source suggests.
"""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import torch

from ..backend import Backend
from . import newer_torch


class TorchTpuBackend(Backend):
    features = Backend.features | {"compile"}

    def __init__(self, device: str) -> None:
        # Importing torch loads the package through its `torch.backends` entry point.
        if not hasattr(torch, "tpu"):
            raise RuntimeError(
                "torch has no device 'tpu'. It needs the package torch-tpu and a chip, and "
                "TORCH_DEVICE_BACKEND_AUTOLOAD must not be 0. For PyTorch/XLA, use --device xla"
            )
        super().__init__(device)
        self.features |= newer_torch.offered("PrivateUse1") & {"accelerator_rng"}

    def name(self) -> str:
        return self.module.get_device_name()

    def versions(self) -> dict[str, str]:
        return {**super().versions(), **{name: version(name) for name in ("torch-tpu", "libtpu")}}

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return torch.compile(function, backend="tpu", dynamic=False)
