"""What the numbers of every op, in every dtype, look like."""

import contextlib

import numpy as np
import pytest

from rngcert_conformance import dependence, expect, overloads, premises, repeats
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import generator_if_any, seed_both, stream_left_alone
from rngcert_conformance.table import CELLS, HUGE, LARGE, MEDIUM, SMALL, Cell, ends, fit, where
from rngcert_conformance.table.layouts import Shape

DISCRETE = ("randint", "random_-range", "random_", "randperm", "geometric_")


def has_its_distribution(backend: Backend, cell: Cell) -> None:
    seed_both(backend, 1)
    fit.sample_follows(cell, cell.sample(backend, MEDIUM), MEDIUM, cell.name)


def holds_at_size(backend: Backend, cell: Cell, shape: Shape) -> None:
    """A big draw is costly, so this one answers every question."""
    what, takes_one = f"{cell.name} in {shape}", overloads.takes_generator(cell.op.reference)
    generator = generator_if_any(backend, 2) if takes_one else None
    can_restore = generator or not premises.is_false(backend, "SEED-04")
    seed_both(backend, 1)
    with stream_left_alone(backend) if generator else contextlib.nullcontext():
        # No other draw comes between these two, since it could use up what the first left over.
        sample = cell.sample(backend, shape, generator)
        fit.sample_follows(cell, sample, shape, what)
        state = generator.get_state() if generator else backend.get_rng_state()
        following = cell.draw(backend, MEDIUM, generator)
    if generator:
        expect.different(state, backend.generator(2).get_state(), f"a new state after {what}")
    end = sample.end[~sample.other] if cell.op.other else sample.end
    pieces = [*repeats.sides(what, sample.head, end), *repeats.sides(what, following)]
    repeats.no_repeated_run(pieces, f"{what} and the next draw")
    if can_restore:
        (generator.set_state if generator else backend.set_rng_state)(state)
        again = cell.draw(backend, MEDIUM, generator)
        expect.same(again, following, f"the draw that followed {what}, from a saved state")
    if cell.name in ends.POSSIBLE:
        ends.within(sample.values, ends.POSSIBLE[cell.name], what)
    if cell.op.has_tails:
        fit.has_tails(backend, cell, sample.head, cell.distribution(shape), what)


@pytest.mark.requirement("OP-07")
@pytest.mark.parametrize("name", where(lambda cell: cell.op.name in DISCRETE))
def test_discrete_op(backend: Backend, name: str) -> None:
    has_its_distribution(backend, CELLS[name].require(backend))


@pytest.mark.requirement("STAT-02")
@pytest.mark.parametrize("name", where(lambda cell: cell.op.name not in DISCRETE))
def test_distribution_in_dtype(backend: Backend, name: str) -> None:
    has_its_distribution(backend, CELLS[name].require(backend))


@pytest.mark.requirement("STAT-04")
@pytest.mark.parametrize("name", where(lambda cell: cell.op.has_tails))
def test_tails_in_dtype(backend: Backend, name: str) -> None:
    cell = CELLS[name].require(backend)
    seed_both(backend, 2)
    fit.has_tails(backend, cell, cell.draw(backend, MEDIUM), cell.distribution(MEDIUM), name)


@pytest.mark.requirement("STAT-05")
@pytest.mark.parametrize("name", where(lambda cell: cell.op.extremes(cell.dtype)))
def test_extreme_parameters(backend: Backend, name: str) -> None:
    cell = CELLS[name].require(backend)
    seed_both(backend, 1)
    for changes in cell.op.extremes(cell.dtype):
        distribution = cell.distribution(MEDIUM, changes)
        calls = 4 if cell.op.whole and fit.commonest(cell, distribution) > 0.99 else 1
        drawn = np.concatenate([cell.draw(backend, MEDIUM, changes=changes) for _ in range(calls)])
        fit.follows(cell, drawn, distribution, f"{name} with {changes}", narrow=True)
        if cell.op.has_tails:
            fit.has_tails(backend, cell, drawn, distribution, f"{name} with {changes}")


@pytest.mark.requirement("STAT-07")
@pytest.mark.parametrize("name", CELLS)
def test_no_period(backend: Backend, name: str) -> None:
    cell = CELLS[name].require(backend)
    seed_both(backend, 3)
    values = cell.draw(backend, MEDIUM)
    (bits,) = repeats.sides(name, values)
    repeats.uncorrelated(bits, None, f"the elements of {name}")
    repeats.no_repeated_run([bits], name)
    for sizes in repeats.sizes(values):
        repeats.uncorrelated(sizes, None, f"the sizes of the elements of {name}")
    dependence.neighbours_unrelated(values, name)
    if cell.op.name != "randperm":
        dependence.counts_vary(bits, name)


@pytest.mark.requirement("STAT-08")
@pytest.mark.parametrize("name", CELLS)
def test_next_draw_is_new(backend: Backend, name: str) -> None:
    cell, what = CELLS[name].require(backend), f"two draws of {name} in a row"
    seed_both(backend, 4)
    if SMALL in cell.quick_shapes:
        small = cell.draw(backend, SMALL)
        moves = any(not np.array_equal(cell.draw(backend, SMALL), small) for _ in range(12))
        expect.that(moves, f"new numbers from the next {SMALL} draw", "the same again")
    first = cell.draw(backend, MEDIUM, ends_step=SMALL not in cell.quick_shapes)
    second = cell.draw(backend, MEDIUM)
    repeats.no_overlap(first, second, fit.commonest(cell, cell.distribution(MEDIUM)), what)
    before, after = repeats.sides(name, first, second)
    repeats.uncorrelated(before, after, what)
    dependence.pairs_unrelated(first, second, what)


@pytest.mark.requirement("STAT-16")
@pytest.mark.parametrize("name", CELLS)
def test_large_draw(backend: Backend, name: str) -> None:
    holds_at_size(backend, CELLS[name].require(backend), LARGE)


@pytest.mark.requirement("STAT-16")
@pytest.mark.parametrize("name", where(lambda cell: cell.dtype_name in cell.op.huge))
def test_huge_draw(backend: Backend, name: str) -> None:
    holds_at_size(backend, CELLS[name].require(backend), HUGE)
