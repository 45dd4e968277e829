"""`torch.toy`: the device module of a backend with one device."""

import contextlib

import torch

Device = torch.device | str | int | None

_initialized = True


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    return _initialized


def _is_in_bad_fork() -> bool:
    return False


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


def device(device: Device) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.bfloat16]


def _default_generator() -> torch.Generator:
    return torch.ops.toy.default_generator()


def __getattr__(name: str) -> tuple[torch.Generator]:
    if name == "default_generators":
        return (_default_generator(),)
    raise AttributeError(name)


def manual_seed(seed: int) -> None:
    _default_generator().manual_seed(int(seed))


def seed() -> None:
    _default_generator().seed()


manual_seed_all = manual_seed
seed_all = seed


def initial_seed() -> int:
    return _default_generator().initial_seed()


def get_rng_state(device: Device = None) -> torch.Tensor:
    return _default_generator().get_state()


def set_rng_state(state: torch.Tensor, device: Device = None) -> None:
    _default_generator().set_state(state)


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state()]


def set_rng_state_all(states: list[torch.Tensor]) -> None:
    (state,) = states
    set_rng_state(state)
