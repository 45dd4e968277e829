"""What draws cost a backend that compiles graphs."""

import contextlib
from collections.abc import Callable

import pytest
import torch

from rngcert_conformance import expect
from rngcert_conformance.backend import GraphBackend
from rngcert_conformance.samplers import SAMPLERS, SHAPE, WITH_GENERATOR, compiled, ones, rand

# Tracers tend to fold 0 and 1 into the graph, and to pick a type by a number's size.
SEEDS = (0, 1, 2**31, 2**32 + 9, 2**63, 2**64 - 1)


def expect_no_compiles(backend: GraphBackend, step: Callable[[int], object]) -> None:
    """Call `step` with many seeds, after warming it up with others."""
    for seed in (1234, 5678):
        step(seed)
    before = backend.compile_count()
    expect.that(before > 0, "an adapter that counts the compiles of warm-up", before)
    for seed in SEEDS:
        step(seed)
    expect.same(backend.compile_count() - before, 0, "compiles after warm-up")


def pending_draws(backend: GraphBackend, count: int, source: str) -> list[torch.Tensor]:
    backend.sync()
    backend.manual_seed(1234)
    generator = backend.generator(1234) if source == "explicit" else None
    return [torch.rand(SHAPE, device=backend.device, generator=generator) for _ in range(count)]


@pytest.mark.requirement("EXEC-06")
def test_repeated_read(backend: GraphBackend) -> None:
    backend.manual_seed(1234)
    expect_no_compiles(backend, lambda _: torch.rand(37, device=backend.device).cpu())


@pytest.mark.requirement("EXEC-06")
@pytest.mark.parametrize("name", SAMPLERS)
def test_new_seeds(backend: GraphBackend, name: str) -> None:
    def step(seed: int) -> None:
        backend.manual_seed(seed)
        SAMPLERS[name](ones(backend)).cpu()

    expect_no_compiles(backend, step)


@pytest.mark.requirement("EXEC-06")
@pytest.mark.parametrize("name", WITH_GENERATOR)
def test_new_generators(backend: GraphBackend, name: str) -> None:
    def step(seed: int) -> None:
        generator = backend.generator(seed)
        for _ in range(1 + seed % 4):
            SAMPLERS[name](ones(backend), generator=generator).cpu()

    expect_no_compiles(backend, step)


@pytest.mark.requirement("EXEC-06")
@pytest.mark.parametrize("mode", ["sync", "eager", "compile"])
def test_steps(backend: GraphBackend, mode: str) -> None:
    def function(x: torch.Tensor) -> torch.Tensor:
        return torch.rand_like(x) + torch.rand_like(x)

    def step(seed: int) -> None:
        backend.manual_seed(seed)
        for _ in range(2):
            with backend.eager() if mode == "eager" else contextlib.nullcontext():
                result = call(ones(backend))
            backend.sync()
            result.cpu()

    if mode == "compile":
        backend.require("compile")
    call = compiled(backend, function) if mode == "compile" else function
    expect_no_compiles(backend, step)


@pytest.mark.requirement("EXEC-06")
def test_two_generators_in_one_graph(backend: GraphBackend) -> None:
    def step(seed: int) -> None:
        # The two seeds are sometimes equal, which must not merge the graph's parameters.
        first, second = backend.generator(seed), backend.generator(1)
        x = ones(backend)
        (SAMPLERS["rand"](x, generator=first) + SAMPLERS["rand"](x, generator=second)).cpu()

    expect_no_compiles(backend, step)


@pytest.mark.requirement("EXEC-06")
def test_state_set_between_draws(backend: GraphBackend) -> None:
    def step(seed: int) -> None:
        backend.manual_seed(seed)
        first = torch.rand(SHAPE, device=backend.device)
        if seed in SEEDS:
            backend.set_rng_state(backend.get_rng_state())
        (first + torch.rand(SHAPE, device=backend.device)).cpu()

    expect_no_compiles(backend, step)


@pytest.mark.requirement("EXEC-07")
def test_parameter_count_with_other_numbers(backend: GraphBackend) -> None:
    def parameters(count: int) -> int:
        backend.sync()
        draws = [torch.empty(SHAPE, device=backend.device) for _ in range(count)]
        return backend.graph_parameters([x.normal_(0, 2 + i) for i, x in enumerate(draws)])

    few, many = parameters(20), parameters(200)
    expect.that(many <= few, f"at most {few} parameters for 200 draws, as for 20", many)


@pytest.mark.requirement("EXEC-07")
@pytest.mark.parametrize("source", ["default", "explicit"])
def test_parameter_count(backend: GraphBackend, source: str) -> None:
    few = backend.graph_parameters(pending_draws(backend, 4, source))
    many = backend.graph_parameters(pending_draws(backend, 200, source))
    expect.that(many <= few, f"at most {few} parameters for 200 draws, as for 4", many)


@pytest.mark.requirement("EXEC-08")
@pytest.mark.parametrize("source", ["default", "explicit"])
def test_no_chain(backend: GraphBackend, source: str) -> None:
    early = backend.graph_size(pending_draws(backend, 4, source)[-1:])
    late = backend.graph_size(pending_draws(backend, 200, source)[-1:])
    expect.that(late <= early, f"at most {early} nodes for the 200th draw, as for the 4th", late)


@pytest.mark.requirement("EXEC-09")
@pytest.mark.parametrize("source", ["default", "explicit"])
def test_state_runs_no_graph(backend: GraphBackend, source: str) -> None:
    generator = backend.generator(1) if source == "explicit" else None
    rand(backend, generator)
    before = backend.run_count()
    pending = torch.rand(SHAPE, device=backend.device, generator=generator)
    if generator is None:
        backend.set_rng_state(backend.get_rng_state())
        backend.manual_seed(2)
    else:
        generator.set_state(generator.clone_state().get_state()).manual_seed(2)
    expect.same(backend.run_count() - before, 0, "graphs run for the state")
    pending.cpu()
    expect.same(backend.run_count() - before, 1, "graphs run once the draw is read")
