"""Batched draws, which fill each row from its own generator."""

from typing import Any

import pytest
import torch

from rngcert_conformance import expect
from rngcert_conformance.backend import Backend, GraphBackend
from rngcert_conformance.samplers import SHAPE, compiled, ones, rand, used_generator

PARAMETERS = {"uniform_": (-2.0, 3.0), "normal_": (1.5, 2.0), "exponential_": (2.0,)}

#: For each row, which of three generators fills it.
LAYOUTS: dict[str, list[int | None]] = {
    "mixed": [0, None, 1, None],
    "unseeded": [None, None, None, None],
    "shared": [0, 1, 0, 2],
}

BAD_CALLS = {
    "too-few": lambda fill, x, g: fill(x, [g]),
    "too-many": lambda fill, x, g: fill(x, [g] * 5),
    "row-out-of-range": lambda fill, x, g: fill(x, {0: g, 4: g}),
    "not-a-generator": lambda fill, x, g: fill(x, [g, None, 7, None]),
    "bad-parameter": lambda fill, x, g: fill(x, {0: g}, 3.0, 2.0),
}


def fill_rows(backend: Backend, name: str, x: torch.Tensor, layout: str, form: str) -> list[Any]:
    """Fill `x` by a loop or one batched call; returns it and the state of each generator."""
    backend.manual_seed(1)
    pool = [backend.generator(2**63 + 1), used_generator(backend, 2), backend.generator(3)]
    rows = [None if index is None else pool[index] for index in LAYOUTS[layout]]
    if form == "loop":
        for row, generator in enumerate(rows):
            getattr(x[row], name)(*PARAMETERS[name], generator=generator)
    else:
        seeded = {row: generator for row, generator in enumerate(rows) if generator is not None}
        batched = getattr(backend.module, f"batched_{name}")
        batched(x, seeded if form == "dict" else rows, *PARAMETERS[name])
    return [x.cpu(), backend.get_rng_state(), *(generator.get_state() for generator in pool)]


@pytest.mark.requirement("ROW-01")
@pytest.mark.presumes("GEN-04", "OP-02")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", PARAMETERS)
def test_equals_loop(backend: Backend, name: str, layout: str) -> None:
    loop = fill_rows(backend, name, ones(backend), layout, "loop")
    for form in ("sequence", "dict"):
        seen = fill_rows(backend, name, ones(backend), layout, form)
        expect.same(seen, loop, f"the loop's values and states, given a {form}")


@pytest.mark.requirement("ROW-01")
@pytest.mark.presumes("GEN-04", "OP-02")
@pytest.mark.parametrize(
    ("width", "dtype"), [(151_936, torch.float32), (1_200_000, torch.bfloat16)], ids=str
)
def test_wide_rows(backend: Backend, width: int, dtype: torch.dtype) -> None:
    loop, seen = (
        fill_rows(backend, "exponential_", ones(backend, (4, width), dtype=dtype), "mixed", form)
        for form in ("loop", "dict")
    )
    expect.same(seen, loop, "the loop's values and states")


@pytest.mark.requirement("ROW-02")
@pytest.mark.parametrize("name", PARAMETERS)
def test_compiles_once(backend: GraphBackend, name: str) -> None:
    batched = getattr(backend.module, f"batched_{name}")
    counts = []
    for rows in ([1], [0, 2], [], [0, 1, 2, 3], [3]):
        x = ones(backend)
        batched(x, {row: backend.generator(row) for row in rows})
        x.cpu()
        counts.append(backend.compile_count())
    expect.same(counts[-1] - counts[0], 0, "compiles after the first call")


@pytest.mark.requirement("ROW-03")
@pytest.mark.presumes("GEN-04", "OP-02")
@pytest.mark.parametrize("how", ["compile", "step"])
def test_compiled_sampler(backend: GraphBackend, how: str) -> None:
    batched_exponential_ = backend.module.batched_exponential_

    def sample(weights: torch.Tensor, generators: dict[int, torch.Generator]) -> torch.Tensor:
        noise = torch.empty_like(weights)
        batched_exponential_(noise, generators)
        return (weights / noise).argmax(dim=-1)

    if how == "step":
        backend.require("graphs")
    runs = []
    for function in (sample, backend.step(sample) if how == "step" else compiled(backend, sample)):
        backend.manual_seed(1)
        first, second = backend.generator(2), backend.generator(3)
        batches = [{0: first}, {0: first}, {1: second, 3: first}]
        tokens = [function(ones(backend, SHAPE), generators).cpu() for generators in batches]
        runs.append([*tokens, rand(backend), rand(backend, first)])
    expect.same(runs[1], runs[0], "the plain sampler's tokens, and the numbers that follow")


@pytest.mark.requirement("ROW-05")
@pytest.mark.parametrize("name", PARAMETERS)
def test_reserved_states(backend: GraphBackend, name: str) -> None:
    batched, reserve_rows = getattr(backend.module, f"batched_{name}"), backend.module.reserve_rows

    def fill(x: torch.Tensor, source: Any) -> torch.Tensor:
        return batched(torch.empty_like(x), source, *PARAMETERS[name])

    x = ones(backend)
    graphs = torch._dynamo.explain(fill)(x, reserve_rows(SHAPE, {}))
    expect.same([graphs.graph_count, graphs.graph_break_count], [1, 0], "graphs and graph breaks")
    function, runs, compiles = compiled(backend, fill), [], []
    for reserved in (False, True):
        backend.manual_seed(1)
        first, second = backend.generator(2), used_generator(backend, 3)
        results = []
        for rows in ({0: first}, {}, {1: second, 2: first, 3: first}):
            drawn = function(x, reserve_rows(SHAPE, rows)) if reserved else fill(x, rows)
            results += [drawn.cpu(), backend.get_rng_state(), first.get_state(), second.get_state()]
            compiles.append(backend.compile_count() if "graphs" in backend.features else 0)
        runs.append(results)
    expect.same(runs[1], runs[0], "the values and states that the generators give")
    expect.same(compiles[-1] - compiles[-3], 0, "compiles after the first call")


@pytest.mark.requirement("ROW-04")
@pytest.mark.parametrize("call", BAD_CALLS)
def test_bad_rows(backend: Backend, call: str) -> None:
    fill, generator = backend.module.batched_uniform_, backend.generator(1)
    fill(ones(backend), [generator] * 4)  # A function that refuses every call has checked none.
    states = [generator.get_state(), backend.get_rng_state()]
    with expect.error(call, ValueError, TypeError, IndexError, RuntimeError):
        BAD_CALLS[call](fill, ones(backend), generator)
    expect.same([generator.get_state(), backend.get_rng_state()], states, "the states from before")
