"""Step 2: the names that torch looks for in `torch.toy`, to seed the device and save its state."""

import torch

from toy_backend.module import Device

__all__ = [
    "_initialized",
    "_is_in_bad_fork",
    "default_generators",
    "get_rng_state",
    "get_rng_state_all",
    "initial_seed",
    "manual_seed",
    "manual_seed_all",
    "seed",
    "seed_all",
    "set_rng_state",
    "set_rng_state_all",
]

_generator = torch.ops.toy.default_generator()
default_generators = (_generator,)
#: Without this, checkpointing does not save the device's state, and recomputes with other numbers.
_initialized = True


def _is_in_bad_fork() -> bool:
    """Without this function, `torch.manual_seed` passes the device by."""
    return False


def manual_seed(seed: int) -> None:
    _generator.manual_seed(int(seed))


def seed() -> None:
    _generator.seed()


manual_seed_all = manual_seed
seed_all = seed


def initial_seed() -> int:
    return _generator.initial_seed()


def get_rng_state(device: Device = None) -> torch.Tensor:
    return _generator.get_state()


def set_rng_state(state: torch.Tensor, device: Device = None) -> None:
    _generator.set_state(state)


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state()]


def set_rng_state_all(states: list[torch.Tensor]) -> None:
    (state,) = states
    set_rng_state(state)
