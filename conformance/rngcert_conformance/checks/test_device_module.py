"""The device module, and the parts of torch that must not assume CUDA."""

import contextlib
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

import pytest
import torch
from torch.utils.checkpoint import checkpoint

from rngcert_conformance import expect
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import SHAPE, dropout_of, ones, rand, seed_the_cpu_apart

CHECKPOINTS = {
    "reentrant": lambda backend, *call: checkpoint(*call, use_reentrant=True),
    "non-reentrant": lambda backend, *call: checkpoint(*call, use_reentrant=False),
    "backend": lambda backend, *call: backend.checkpoint(*call),
}


def default_generator(backend: Backend) -> torch.Generator:
    rand(backend)  # The generators exist once the runtime has started.
    return backend.default_generators()[backend.module.current_device()]


def expect_fork(backend: Backend, fork: Callable[[], AbstractContextManager[Any]]) -> None:
    backend.manual_seed(1)
    numbers = [rand(backend) for _ in range(3)]
    backend.manual_seed(1)
    rand(backend)
    with fork():
        expect.same(rand(backend), numbers[1], "the stream to continue inside the block")
        torch.manual_seed(2)
        backend.manual_seed(2)
    expect.same(rand(backend), numbers[1], "the stream to resume after the block")
    with contextlib.suppress(KeyError), fork():
        rand(backend)
        raise KeyError
    expect.same(rand(backend), numbers[2], "the stream to resume after an exception")


@pytest.mark.requirement("SEED-10")
@pytest.mark.parametrize("function", ["manual_seed", "manual_seed_all"])
def test_module_manual_seed(backend: Backend, function: str) -> None:
    generator = default_generator(backend)
    cpu_state = torch.get_rng_state()
    getattr(backend.module, function)(2**63 + 5)
    seeds = [backend.module.initial_seed(), generator.initial_seed()]
    expect.same(seeds, [2**63 + 5] * 2, "the module's and the generator's seed")
    expect.same(torch.get_rng_state(), cpu_state, "the CPU's state left alone")
    plain = backend.generator(2**63 + 5)
    for source in (None, generator, None):
        expect.same(rand(backend, source), rand(backend, plain), "that seed's one stream")


@pytest.mark.requirement("SEED-10")
@pytest.mark.parametrize("function", ["seed", "seed_all"])
def test_module_seed(backend: Backend, function: str) -> None:
    generator = default_generator(backend)
    seeds = []
    for _ in range(2):
        backend.module.manual_seed(1)
        getattr(backend.module, function)()
        seeds.append(generator.initial_seed())
    expect.different(seeds[0], seeds[1], "a new seed from each call")


@pytest.mark.requirement("SEED-10")
def test_module_state(backend: Backend) -> None:
    module, generator = backend.module, default_generator(backend)
    index = module.current_device()
    state = generator.get_state()
    numbers = rand(backend)
    for device in ([], [index], [f"{backend.device.type}:{index}"], [backend.device]):
        module.set_rng_state(state, *device)
        expect.same(module.get_rng_state(*device), state, f"the state that was set on {device}")
        expect.same(rand(backend), numbers, "the numbers that follow that state")
    states = module.get_rng_state_all()
    expect.same(len(states), module.device_count(), "one state for each device")
    rand(backend)
    module.set_rng_state_all(states)
    expect.same(generator.get_state(), states[index], "the state from get_rng_state_all()")


@pytest.mark.requirement("SEED-11")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("how", ["context", "set_default_device"])
def test_default_device(backend: Backend, how: str) -> None:
    backend.manual_seed(1)
    seed_the_cpu_apart(backend, 10)
    numbers = [rand(backend), torch.nn.Linear(64, 4, False, backend.device).weight.cpu()]
    backend.manual_seed(1)
    seed_the_cpu_apart(backend, 11)
    with contextlib.ExitStack() as stack:
        if how == "context":
            stack.enter_context(backend.device)
        else:
            # Even set_default_device(None) leaves a record, on which get_default_device() raises.
            stack.enter_context(mock.patch("torch._GLOBAL_DEVICE_CONTEXT", threading.local()))
            torch.set_default_device(backend.device)
            stack.callback(torch.set_default_device, None)
        drawn = [torch.rand(SHAPE), torch.nn.Linear(64, 4, False).weight]
    expect.same([x.device.type for x in drawn], [backend.device.type] * 2, "the device type")
    expect.same(
        drawn, numbers, "the numbers drawn with an explicit device, whatever the CPU's seed"
    )


@pytest.mark.requirement("SEED-12")
@pytest.mark.presumes("OP-02", "OP-03")
def test_fork_rng_for_device_type(backend: Backend) -> None:
    backend.require("device_module")
    expect_fork(backend, lambda: torch.random.fork_rng(device_type=backend.device.type))


@pytest.mark.requirement("SEED-12")
@pytest.mark.presumes("OP-02", "OP-03")
def test_own_fork_rng(backend: Backend) -> None:
    expect_fork(backend, backend.fork_rng)


@pytest.mark.requirement("SEED-13")
@pytest.mark.presumes("OP-02", "OP-03")
def test_bare_fork_rng(backend: Backend) -> None:
    expect_fork(backend, torch.random.fork_rng)


@pytest.mark.requirement("SEED-14")
@pytest.mark.presumes("OP-02", "OP-03")
@pytest.mark.parametrize("how", CHECKPOINTS)
def test_checkpoint(backend: Backend, how: str) -> None:
    dropout = dropout_of(backend)

    def noisy_block(x: torch.Tensor) -> torch.Tensor:
        return dropout(x) * torch.rand_like(x) * x

    runs = []
    for block in (noisy_block, lambda x: CHECKPOINTS[how](backend, noisy_block, x)):
        backend.manual_seed(1)
        x = ones(backend).requires_grad_()
        y = block(x)
        between = torch.rand_like(x)
        (y * between).sum().backward()
        backend.sync()
        runs.append(expect.host([y, x.grad, rand(backend)]))
    expect.same(runs[1][0], runs[0][0], "the plain computation's output")
    expect.same(runs[1][1], runs[0][1], "the plain computation's gradient", tolerance=1e-6)
    expect.same(runs[1][2], runs[0][2], "the numbers that follow the plain computation")
