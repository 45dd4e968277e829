"""Where every op, in every dtype, takes its numbers from."""

import contextlib
import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pytest

from rngcert_conformance import expect, overloads, repeats, stats
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import generator_if_any, rand, seed_both, stream_left_alone
from rngcert_conformance.table import CELLS, MEDIUM, SMALL, Cell, fit, where
from rngcert_conformance.table.layouts import Shape
from rngcert_conformance.table.ops import Values
from rngcert_conformance.table.readers import as_numpy

#: Each of the low 32 bits is set in one of these seeds, and clear in the other.
SEEDS = (0xA5C3_96E1, 0x5A3C_691E)
#: Two small draws can be equal by chance, but not this many times in a row.
TRIES = 12

#: For each op, the parameters of its standard form, and how others move that form's numbers.
STANDARD: dict[str, tuple[dict[str, float], Callable[..., Any]]] = {
    "uniform_": ({"from": 0.0, "to": 1.0}, lambda u, low, high: low + (high - low) * u),
    "normal_": ({"mean": 0.0, "std": 1.0}, lambda z, mean, std: mean + std * z),
    "normal": ({"mean": 0.0, "std": 1.0}, lambda z, mean, std: mean + std * z),
    "exponential_": ({"lambd": 1.0}, lambda e, rate: e / rate),
    "cauchy_": ({"median": 0.0, "sigma": 1.0}, lambda c, median, sigma: median + sigma * c),
    "log_normal_": ({"mean": 0.0, "std": 1.0}, lambda x, mean, std: math.exp(mean) * x**std),
    "rrelu": ({"lower": 0.0, "upper": 1.0}, lambda u, low, high: low + (high - low) * u),
}


def forms_agree(backend: Backend, cell: Cell, seed: int, explicit: bool, changes: Values) -> None:
    def draws(form: str, mixed: Collection[str], generator: Any = None) -> list[Any]:
        how: dict[str, Any] = {"form": form, "mixed": mixed, "changes": changes}
        drawn = [cell.draw(backend, MEDIUM, generator, **how) for _ in range(1 + explicit)]
        return [*drawn, as_numpy(rand(backend, generator))]

    # A compiler may fuse two forms differently, and those of `normal` round at different steps.
    tolerance = 8 * (cell.eps if cell.op.name == "normal" else min(cell.eps, 2**-23))
    reference, numbers = cell.op.reference, {}
    for form in cell.forms:
        # Parameters that vary show one read from a wrong place, but could hide a repeat.
        mixed = frozenset(
            cell.op.other.keys() & overloads.tensor_arguments(form) if explicit else ()
        )
        if mixed not in numbers:
            seed_both(backend, seed)
            numbers[mixed] = draws(reference, mixed)
        takes_one = explicit and overloads.takes_generator(form)
        generator = generator_if_any(backend, seed) if takes_one else None
        if generator is None and form == reference:
            continue
        seed_both(backend, seed)
        with stream_left_alone(backend) if generator else contextlib.nullcontext():
            seen = draws(form, mixed, generator)
            what = f"the numbers of {reference} from {form}{' with a generator' * bool(generator)}"
            expect.same(seen, numbers[mixed], what, tolerance=tolerance * (not cell.op.whole))
        if explicit and not np.array_equal(seen[0], numbers[mixed][0]):
            fit.follows(cell, seen[0][: seen[0].size // 2], cell.distribution(MEDIUM), form)


def seeds_differ(backend: Backend, cell: Cell, shape: Shape, seeds: Collection[int]) -> bool:
    runs = []
    for seed in seeds:
        seed_both(backend, seed)
        runs.append(np.concatenate([cell.draw(backend, shape) for _ in range(TRIES)]))
    return not np.array_equal(runs[0], runs[1])


@pytest.mark.requirement("SEED-04")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("name", CELLS)
def test_state_after_op(backend: Backend, name: str) -> None:
    cell = CELLS[name].require(backend)
    for shape in cell.quick_shapes:
        backend.manual_seed(1)
        first = cell.draw(backend, shape)
        state = backend.get_rng_state()
        second = cell.draw(backend, shape)
        backend.set_rng_state(state)
        expect.same(cell.draw(backend, shape), second, f"the {shape} draw that followed the save")
        backend.manual_seed(1)
        expect.same(cell.draw(backend, shape), first, f"the first {shape} draw after the seed")


@pytest.mark.requirement("OP-22")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("name", where(lambda cell: cell.op.forms))
def test_every_form(backend: Backend, name: str) -> None:
    cell = CELLS[name].require(backend)
    # An extreme shows a form that rounds its parameters, best if it leaves the numbers varied.
    extremes = cell.op.extremes(cell.dtype) or [{}]
    varied = (
        each for each in extremes if fit.commonest(cell, cell.distribution(MEDIUM, each)) < 0.5
    )
    forms_agree(backend, cell, SEEDS[0], False, next(varied, extremes[0]))
    forms_agree(backend, cell, SEEDS[1], True, {})


@pytest.mark.requirement("OP-23")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("name", CELLS)
def test_seed_reaches_every_element(backend: Backend, name: str) -> None:
    cell = CELLS[name].require(backend)
    for shape in cell.quick_shapes:
        bits = range(32) if shape == SMALL else (0, 7, 15, 23, 31)
        commonest, drawn = fit.commonest(cell, cell.distribution(shape)), []
        for seed in (SEEDS[0], *(SEEDS[0] ^ 1 << bit for bit in bits)):
            seed_both(backend, seed)
            drawn.append(cell.draw(backend, shape))
            if len(drawn) > 1 and np.array_equal(drawn[-1], drawn[0]):
                differ = seeds_differ(backend, cell, shape, (SEEDS[0], seed))
                bit = (seed ^ SEEDS[0]).bit_length() - 1
                expect.that(differ, f"bit {bit} of the seed to change a {shape} draw", "no change")
        # Enough draws that one element which is never written cannot be chance.
        while shape == SMALL and commonest ** (len(drawn) - 1) * drawn[0].size > stats.ALPHA:
            drawn.append(cell.draw(backend, shape))
        repeats.all_written(drawn, commonest, f"a {shape} draw")
        if shape == SMALL:
            fit.follows(cell, np.concatenate(drawn), cell.distribution(shape), f"{shape} draws")


@pytest.mark.requirement("OP-24")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("name", where(lambda cell: cell.op.name in STANDARD and cell.eps < 1e-6))
def test_location_and_scale(backend: Backend, name: str) -> None:
    cell = CELLS[name].require(backend)
    standard, move = STANDARD[cell.op.name]
    seed_both(backend, 1)
    noise = cell.draw(backend, MEDIUM, changes=standard).astype(np.float64)
    seed_both(backend, 1)
    drawn = cell.draw(backend, MEDIUM).astype(np.float64)
    moved = move(noise, *(cell.op.values[key] for key in standard))
    expect.same(drawn, moved, "the standard numbers, moved and scaled", tolerance=64 * cell.eps)
