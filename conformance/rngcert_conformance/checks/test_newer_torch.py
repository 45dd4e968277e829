"""Interfaces that torch 2.9 does not have. Each is a feature, claimed where torch has it."""

import importlib
from typing import Any

import pytest
import scipy.stats as st

from rngcert_conformance import expect, stats
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import ones, rand, stream_left_alone

SIZE = 2**16
STATELESS = {"uniform": st.uniform(), "normal": st.norm()}


def stateless() -> Any:
    return importlib.import_module("torch.func._random")


@pytest.mark.requirement("OP-21")
@pytest.mark.parametrize("name", STATELESS)
def test_key_decides_numbers(backend: Backend, name: str) -> None:
    random = stateless()
    draw, fill = getattr(random, name), getattr(random, f"{name}_")
    key = random.key(1, device=backend.device)
    with stream_left_alone(backend):
        numbers = draw(key, (SIZE,))
    expect.same(numbers.device.type, backend.device.type, "the result's device type")
    stats.fits(numbers, STATELESS[name], name)
    backend.manual_seed(2)
    expect.same(draw(key, (SIZE,)), numbers, "the same numbers from the same key")
    expect.same(fill(key, ones(backend, (SIZE,))), numbers, "the same numbers in place")
    other = random.key(2, device=backend.device)
    expect.different(draw(other, (SIZE,)), numbers, "other numbers from another key")


@pytest.mark.requirement("OP-21")
def test_derived_keys(backend: Backend) -> None:
    random = stateless()
    key = random.key(1, device=backend.device)
    keys = random.split(key, 2)
    expect.same(random.fold_in(key, 1), keys[1], "the second key of a split")
    parent, first, second = (random.uniform(each, (SIZE,)) for each in (key, *keys))
    stats.independent(first, second, "the numbers of two split keys")
    stats.independent(parent, first, "the numbers of a key and of one split from it")


@pytest.mark.requirement("PHX-12")
@pytest.mark.parametrize("increment", [4, 5])
def test_philox_state(backend: Backend, increment: int) -> None:
    generator: Any = backend.generator(2**63 + 5).set_offset(40)
    seed, offset, within_graph = (int(value) for value in generator.philox_state(increment))
    reserved = [seed % 2**64, (offset + within_graph) % 2**64]
    expect.same(reserved, [2**63 + 5, 40], "the seed and offset from before the call")
    following = backend.generator(2**63 + 5).set_offset(40 + -(-increment // 4) * 4)
    expect.same(generator.get_offset(), following.get_offset(), "the offset past the reserved part")
    expect.same(rand(backend, generator), rand(backend, following), "the numbers at that offset")


@pytest.mark.requirement("SEED-18")
@pytest.mark.presumes("SEED-04")
def test_accelerator_functions(backend: Backend) -> None:
    random = importlib.import_module("torch.accelerator.random")
    backend.manual_seed(2**63 + 5)
    rand(backend)
    expect.same(random.initial_seed(), 2**63 + 5, "the device's seed")
    state = backend.module.get_rng_state()
    expect.same(random.get_rng_state(), state, "the device module's state")
    states = random.get_rng_state_all()
    expect.same(len(states), backend.module.device_count(), "one state for each device")
    expect.same(states[backend.module.current_device()], state, "the current device's state")
