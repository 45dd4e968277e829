"""What only the order of a permutation or of a row of picks shows."""

import math

import numpy as np
import pytest
import torch

from rngcert_conformance import dependence, expect
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import SHAPE, seed_both
from rngcert_conformance.table import CELLS, Cell, where

#: Permutations of this length are too costly to draw often enough to judge their parity.
LONG = 2**12


def picks_are_in_order(backend: Backend, cell: Cell, rows: int, classes: int, picks: int) -> None:
    weights = torch.arange(1.0, classes + 1)
    # One is too small to change a sum of the others.
    weights[3] = 2**-12 if cell.dtype == torch.float16 else 1e-17
    weights = weights.to(cell.dtype)
    seed_both(backend, 1)
    chosen = torch.multinomial(weights.repeat(rows, 1).to(backend.device), picks).cpu().numpy()
    inside = chosen.min() >= 0 and chosen.max() < classes
    expect.that(inside, f"classes below {classes}", f"those from {chosen.min()} to {chosen.max()}")
    twice = np.count_nonzero(np.diff(np.sort(chosen)) == 0)
    expect.that(not twice, "no class twice in a row's sample", f"{twice} repeats")
    # In 16 bits, equal scores are common, and the first of them may win.
    slack, what = 4 * cell.eps, f"{picks} in {cell.name}"
    dependence.picks_take_turns(chosen, weights.double().numpy(), slack, what)


@pytest.mark.requirement("STAT-18")
@pytest.mark.parametrize("name", where(lambda cell: cell.op.name == "randperm"))
def test_cycles(backend: Backend, name: str) -> None:
    cell = CELLS[name].require(backend)
    seed_both(backend, 1)
    lengths = {shape: cell.op.layout(shape, cell.dtype).result[0] for shape in cell.quick_shapes}
    if cell.dtype == torch.int64 or min(lengths.values()) >= LONG:
        lengths[SHAPE] = math.prod(SHAPE)
    for shape, n in lengths.items():
        orders = np.stack([cell.draw(backend, shape) for _ in range(40 if n < LONG else 4)])
        dependence.cycles_are_usual(orders, f"{len(orders)} permutations of {n}")


@pytest.mark.requirement("STAT-18")
@pytest.mark.parametrize("picks", [5, 24])
@pytest.mark.parametrize("name", where(lambda cell: cell.op.name == "multinomial-two"))
def test_order_of_picks(backend: Backend, name: str, picks: int) -> None:
    picks_are_in_order(backend, CELLS[name].require(backend), 1024, 24, picks)


@pytest.mark.requirement("STAT-18")
def test_order_of_many_picks(backend: Backend) -> None:
    picks_are_in_order(backend, CELLS["multinomial-two-float32"], 128, 300, 257)
