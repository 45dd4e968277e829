"""PyTorch/XLA: stock, with the backport, or built with the series."""

import sys

import torch_xla
import torch_xla.core.xla_model as xm
import torch_xla.runtime as xr

from ..backend import Backend
from ..spec import FEATURES


class XlaBackend(Backend):
    # Every variant claims everything, so that stock fails where it falls short.
    features = frozenset(FEATURES)

    def __init__(self, device: str) -> None:
        super().__init__(device)
        if hasattr(torch_xla._XLAC, "_rng"):
            self.variant = "patched"
        elif "xla_philox" in sys.modules:
            self.variant = "backport"

    def name(self) -> str:
        return f"XLA:{xr.device_type()}"

    def versions(self) -> dict[str, str]:
        return {**super().versions(), "torch_xla": torch_xla.__version__}

    def sync(self) -> None:
        torch_xla.sync(wait=True)

    def manual_seed(self, seed: int) -> None:
        torch_xla.manual_seed(seed)

    def get_rng_state(self) -> int:
        return xm.get_rng_state()

    def set_rng_state(self, state: int) -> None:
        xm.set_rng_state(state)
