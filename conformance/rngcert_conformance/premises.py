"""What a check takes for granted, because another requirement states it.

A generator that never advances repeats its numbers after any `set_state`, and so passes that check
without having restored anything. A check marked `presumes(id)` is skipped in such a case, with the
requirement to mend first, so that it gives no verdict that it has not earned.
"""

import functools
from collections.abc import Callable, Iterable

import pytest
import torch

from . import expect
from .backend import Backend
from .failure import Mismatch
from .samplers import rand

#: A check that compares two seeded runs also fails for this one's fault, not only passes.
REPEATS = "OP-02"

#: The two generators that a check can be tried with.
SOURCES = ["default", pytest.param("explicit", marks=pytest.mark.presumes("GEN-04"))]


def _default_generator_repeats_and_advances(backend: Backend) -> None:
    runs = []
    for _ in range(2):
        backend.manual_seed(1)
        runs.append([rand(backend), rand(backend)])
    expect.same(runs[1], runs[0], "a repeat")
    expect.different(runs[0][1], runs[0][0], "new numbers")


def _generator_advances(backend: Backend) -> None:
    generator = backend.generator(1)
    expect.different(rand(backend, generator), rand(backend, generator), "new numbers")


def _device_draws_for_itself(backend: Backend) -> None:
    state = torch.get_rng_state()
    rand(backend)
    if backend.device.type != "cpu":
        expect.same(torch.get_rng_state(), state, "the CPU's state")


def _saved_state_follows_draws(backend: Backend) -> None:
    backend.sync()
    state = backend.get_rng_state()
    rand(backend)
    backend.sync()
    expect.different(backend.get_rng_state(), state, "a new state")


#: For each requirement, the part of it that can be presumed, and what it means if that fails.
PREMISES: dict[str, tuple[Callable[[Backend], None], str]] = {
    "GEN-04": (_generator_advances, "a generator gives the same numbers in every draw"),
    "OP-02": (_default_generator_repeats_and_advances, "rand does not repeat or does not advance"),
    "OP-03": (_device_draws_for_itself, "rand on the device draws from the CPU's generator"),
    "SEED-04": (_saved_state_follows_draws, "the saved state does not change with a draw"),
}


def confirm(backend: Backend, requirements: Iterable[str]) -> None:
    """Skip the running check if what it presumes of one of `requirements` is false."""
    for requirement in requirements:
        if is_false(backend, requirement):
            pytest.skip(f"cannot be judged, since {PREMISES[requirement][1]} (see {requirement})")


@functools.cache
def is_false(backend: Backend, requirement: str) -> bool:
    """Whether the backend is seen to break the premise. The first call makes draws."""
    probe = PREMISES[requirement][0]
    try:
        with backend.isolated():
            probe(backend)
    except Exception as error:  # Any other error disproves nothing.
        return isinstance(error, Mismatch)
    return False
