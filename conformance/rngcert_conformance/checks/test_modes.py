"""One seed gives one sequence, however the program is run."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pytest
import torch
import torch.nn.functional as F
from torch._prims.rng_prims import run_and_save_rng_state, run_with_rng_state
from torch.utils.checkpoint import checkpoint

from rngcert_conformance import expect
from rngcert_conformance.backend import Backend, GraphBackend
from rngcert_conformance.premises import SOURCES
from rngcert_conformance.samplers import (
    SAMPLERS,
    SHAPE,
    compiled,
    dropout_of,
    has_op,
    ones,
    rand,
    seed_both,
)

PROGRAM = ("rand", "randn", "randint", "exponential_", "bernoulli", "dropout")


def draws(
    x: torch.Tensor, names: Sequence[str] = PROGRAM, **generator: torch.Generator
) -> Iterator[torch.Tensor]:
    for name in names:
        yield SAMPLERS[name](x, **({} if name == "dropout" else generator))


def ops_of(backend: Backend) -> list[str]:
    """These checks are not about which ops a backend has, so they use those that it does."""
    return [name for name in PROGRAM if name == "rand" or has_op(backend, name)]


def program_of(backend: Backend) -> Callable[..., list[torch.Tensor]]:
    names = ops_of(backend)

    def program(x: torch.Tensor, **generator: torch.Generator) -> list[torch.Tensor]:
        return list(draws(x, names, **generator))

    return program


def run(backend: Backend, function: Callable[..., Any], source: str = "default") -> list[Any]:
    """Two calls of `function` after one seed and one after another, each with what follows."""
    x, results = ones(backend), []
    for seed, calls in [(1, 2), (2, 1)]:
        seed_both(backend, seed)
        generator = {"generator": backend.generator(seed + 10)} if source == "explicit" else {}
        for _ in range(calls):
            results.append(expect.host(function(x, **generator)))
        results += [rand(backend), rand(backend, **generator)]
    return results


def out_of_order(x: torch.Tensor) -> list[torch.Tensor]:
    first, second, third = torch.rand_like(x), torch.rand_like(x), torch.randn_like(x)
    return [third * 2, second + x, first]


@pytest.mark.requirement("EXEC-01")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("action", ["sync", "read"])
def test_action_after_each_draw(backend: Backend, action: str, source: str) -> None:
    def interrupted(x: torch.Tensor, **generator: torch.Generator) -> list[torch.Tensor]:
        results = []
        for drawn in draws(x, ops_of(backend), **generator):
            if action == "sync":
                backend.sync()
            results.append(drawn.cpu() if action == "read" else drawn)
        return results

    numbers = run(backend, program_of(backend), source)
    expect.same(run(backend, interrupted, source), numbers, "the numbers of an unbroken run")


@pytest.mark.requirement("EXEC-01")
@pytest.mark.presumes("OP-02")
def test_unused_draws_count(backend: Backend) -> None:
    backend.manual_seed(1)
    numbers = [rand(backend) for _ in range(3)]
    backend.manual_seed(1)
    torch.rand(SHAPE, device=backend.device)
    second, third = (torch.rand(SHAPE, device=backend.device) for _ in range(2))
    expect.same([third, second], numbers[:0:-1], "the third and second draws, read in that order")


@pytest.mark.requirement("EXEC-02")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("source", SOURCES)
def test_eager_mode(backend: GraphBackend, source: str) -> None:
    program = program_of(backend)
    numbers = run(backend, program, source)
    with backend.eager():
        expect.same(run(backend, program, source), numbers, "the numbers of a traced run")


@pytest.mark.requirement("EXEC-02")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("source", SOURCES)
def test_step_mode(backend: GraphBackend, source: str) -> None:
    program = program_of(backend)
    numbers = run(backend, program, source)
    expect.same(run(backend, backend.step(program), source), numbers, "the numbers of a traced run")


@pytest.mark.requirement("EXEC-03")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("name", SAMPLERS)
def test_compiled_op(backend: Backend, name: str) -> None:
    numbers = run(backend, SAMPLERS[name])
    seen = run(backend, compiled(backend, SAMPLERS[name]))
    expect.same(seen, numbers, "the numbers of the plain function")


@pytest.mark.requirement("EXEC-04")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("source", SOURCES)
def test_compiled_program(backend: Backend, source: str) -> None:
    dropout = dropout_of(backend)

    def function(x: torch.Tensor, **generator: torch.Generator) -> list[torch.Tensor]:
        first = torch.rand_like(x)
        second = SAMPLERS["randn"](x, **generator)
        return [first, second, dropout(x)]

    numbers = run(backend, function, source)
    seen = run(backend, compiled(backend, function), source)
    expect.same(seen, numbers, "the numbers of the plain function")


@pytest.mark.requirement("EXEC-04")
@pytest.mark.presumes("OP-02")
def test_program_order(backend: Backend) -> None:
    seen = run(backend, compiled(backend, out_of_order))
    expect.same(seen, run(backend, out_of_order), "the numbers of the plain function")


@pytest.mark.requirement("EXEC-04")
@pytest.mark.presumes("OP-02")
def test_pending_draw_before_compiled(backend: Backend) -> None:
    backend.manual_seed(1)
    numbers = [rand(backend) for _ in range(4)]
    function, x = compiled(backend, SAMPLERS["rand"]), ones(backend)
    backend.manual_seed(1)
    seen = [torch.rand_like(x), function(x), torch.rand_like(x), function(x)]
    expect.same(seen, numbers, "one stream through plain and compiled draws")


@pytest.mark.requirement("EXEC-05")
def test_compiled_dropout_scale(backend: Backend) -> None:
    backend.manual_seed(1)
    x = ones(backend).requires_grad_()
    y = compiled(backend, lambda x: F.dropout(x, 0.1))(x)
    y.sum().backward()
    expect.same(y.cpu().unique(), torch.tensor([0, 1 / 0.9]), "the values", tolerance=1e-6)
    expect.same(x.grad, y, "a gradient equal to the output", tolerance=1e-6)


@pytest.mark.requirement("EXEC-10")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("form", ["factory", "tensor"])
def test_run_with_rng_state(backend: Backend, form: str) -> None:
    call: list[Any] = [torch.ops.aten.rand_like.default, ones(backend)]
    options = {}
    if form == "factory":
        call, options = [torch.ops.aten.rand.default, SHAPE], {"device": backend.device}
    backend.manual_seed(1)
    numbers = [rand(backend) for _ in range(4)]
    backend.manual_seed(1)
    rand(backend)
    state, drawn = run_and_save_rng_state(*call, **options)
    expect.same([drawn, rand(backend)], numbers[1:3], "the usual numbers")
    expect.same(run_with_rng_state(state, *call, **options), numbers[1], "the saved draw again")
    expect.same(rand(backend), numbers[3], "the stream to go on where it was")


@pytest.mark.requirement("EXEC-11")
@pytest.mark.presumes("SEED-04")
def test_compiled_checkpoint(backend: Backend) -> None:
    dropout = dropout_of(backend)

    def checkpointed_noise(x: torch.Tensor) -> torch.Tensor:
        return checkpoint(lambda x: dropout(x) * torch.rand_like(x), x, use_reentrant=False)

    backend.manual_seed(1)
    function, outputs = compiled(backend, checkpointed_noise), []
    for _ in range(3):
        x = ones(backend).requires_grad_()
        y = function(x)
        rand(backend)
        state = backend.get_rng_state()
        y.sum().backward()
        expect.same(x.grad, y, "a gradient equal to the output", tolerance=1e-6)
        expect.same(backend.get_rng_state(), state, "the state from before the backward pass")
        outputs.append(y.cpu())
    expect.different(outputs[1], outputs[0], "new numbers from the second call")
    expect.different(outputs[2], outputs[1], "new numbers from the third call")


@pytest.mark.requirement("EXEC-12")
@pytest.mark.presumes("SEED-04")
@pytest.mark.parametrize(("seed", "offset"), [(1, 0), (2**62 + 3, 2**40)])
def test_philox_rand(backend: Backend, seed: int, offset: int) -> None:
    generator = backend.generator(seed).set_offset(offset)
    numbers, state = rand(backend, generator), backend.get_rng_state()
    drawn, advance = torch.ops.rngprims.philox_rand(
        SHAPE, torch.tensor(seed), torch.tensor(offset), None, backend.device, torch.float32
    )
    expect.same(drawn.device.type, backend.device.type, "the result's device type")
    expect.same(drawn, numbers, "what rand gives at that seed and offset")
    expect.same(int(advance), generator.get_offset() - offset, "rand's advance")
    expect.same(backend.get_rng_state(), state, "the default generator left alone")
