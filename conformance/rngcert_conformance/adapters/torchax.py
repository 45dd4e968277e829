"""torchax, which runs PyTorch on JAX as the device `jax`."""

from importlib.metadata import version
from typing import Any

import jax
import torch
import torchax
import torchax.tensor

from ..backend import Backend


class TorchaxBackend(Backend):
    # JAX computes in 32 bits unless told otherwise, and `torch.jax` holds no generator.
    features = frozenset({"complex"})

    def __init__(self, device: str) -> None:
        super().__init__(device)
        if not torchax.default_env().enabled:
            torchax.enable_globally()

    def name(self) -> str:
        return f"torchax:{jax.default_backend().upper()}"

    def runs_on_host(self) -> bool:
        return jax.default_backend() == "cpu"

    def versions(self) -> dict[str, str]:
        return {**super().versions(), "torchax": version("torchax"), "jax": version("jax")}

    def lacks(self, error: BaseException) -> bool:
        return isinstance(error, torchax.tensor.OperatorNotFound) or super().lacks(error)

    def generator(self, seed: int | None = None) -> torch.Generator:
        """A CPU generator: torchax has no other kind, and its ops accept this one."""
        generator = torch.Generator()
        return generator if seed is None else generator.manual_seed(seed)

    def manual_seed(self, seed: int) -> None:
        # This is the key that torchax's `manual_seed` sets. That function also adds a link to a
        # chain, so that after some hundreds of calls, unrelated cases raise RecursionError.
        torchax.default_env().param.prng = jax.random.PRNGKey(seed)

    def get_rng_state(self) -> Any:
        return self.module.get_rng_state()
