"""Which kernel a generator leads to."""

import contextlib
from collections.abc import Iterator
from typing import Any

import pytest
import torch

from rngcert_conformance import expect, extension
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import IN_PLACE, SHAPE, WITH_GENERATOR, ones

THIRD_PARTY_KERNELS = {
    "uniform_": "uniform_",
    "normal_": "normal_",
    "random_": "random_.from",
    "bernoulli_": "bernoulli_.float",
    "exponential_": "exponential_",
    "cauchy_": "cauchy_",
}


@contextlib.contextmanager
def kernel_that_fills_with_the_seed(overload: str) -> Iterator[None]:
    def kernel(self: torch.Tensor, *_: Any, generator: torch.Generator) -> torch.Tensor:
        return self.fill_(generator.initial_seed())

    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl(overload, kernel, "CustomRNGKeyId")
        yield


@pytest.mark.requirement("OP-14")
@pytest.mark.presumes("SEED-04")
@pytest.mark.parametrize("name", WITH_GENERATOR)
def test_cpu_generator(backend: Backend, name: str) -> None:
    reference, generator = torch.Generator().manual_seed(1), torch.Generator().manual_seed(1)
    state = backend.get_rng_state()
    drawn = WITH_GENERATOR[name](ones(backend), generator=generator)
    numbers = WITH_GENERATOR[name](torch.ones(SHAPE), generator=reference)
    expect.same(drawn.device.type, backend.device.type, "the result's device type")
    expect.same(drawn, numbers, "the CPU's numbers", tolerance=1e-6)
    expect.same(generator.get_state(), reference.get_state(), "the state that the CPU reaches")
    expect.same(backend.get_rng_state(), state, "the device's generator left alone")


@pytest.mark.requirement("OP-15")
@pytest.mark.parametrize("name", WITH_GENERATOR)
def test_generator_on_cpu_tensor(backend: Backend, name: str) -> None:
    backend.exempt(f"{name} on a CPU tensor")
    generator = backend.generator(1)
    WITH_GENERATOR[name](torch.ones(SHAPE), generator=torch.Generator())  # The call is valid.
    what, types = "the device's generator on a CPU tensor", ("cpu", backend.device.type)
    with expect.error(what, RuntimeError, naming=types, op_exists=True):
        WITH_GENERATOR[name](torch.ones(SHAPE), generator=generator)


@pytest.mark.requirement("OP-16")
def test_dispatch_key(backend: Backend) -> None:
    generator = backend.generator(1)
    key = torch._C._dispatch_key_for_device(backend.device.type)
    for what, each in {"a generator": generator, "its clone": generator.clone_state()}.items():
        seen = ", ".join(extension.dispatch_keys(each))
        expect.that(seen == key, f"{what} with the dispatch key {key}", f"{what} with {seen}")


@pytest.mark.requirement("OP-17")
@pytest.mark.presumes("SEED-04")
@pytest.mark.parametrize("name", THIRD_PARTY_KERNELS)
def test_third_party_generator(backend: Backend, name: str) -> None:
    generator = extension.third_party_generator(backend.device, seed=7000)
    state = backend.get_rng_state()
    with kernel_that_fills_with_the_seed(THIRD_PARTY_KERNELS[name]):
        drawn = IN_PLACE[name](ones(backend), generator=generator).cpu()
    expect.same(drawn, torch.full(SHAPE, 7000.0), "what the third party's kernel writes")
    expect.same(backend.get_rng_state(), state, "the device's generator left alone")
