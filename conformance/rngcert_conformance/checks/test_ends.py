"""Every op at the ends of its parameters' ranges."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import scipy.stats as st

from rngcert_conformance import expect, overloads, stats
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import compiled, ones, seed_both
from rngcert_conformance.table import CELLS, LARGE, MEDIUM, Cell, ends, fit, where
from rngcert_conformance.table.ops import Values
from rngcert_conformance.table.readers import as_numpy

#: CUDA's uniform can be 1, so what is certain fails there once in 2^25. `NEVER` has the rest.
STRAYS = 2.0**-23
UNIFORM = st.uniform()

#: A cell, its parameters, the least and the greatest result, and how many times 2^24 are drawn.
#: The last three are drawn once more, by STAT-16.
NEVER: dict[str, tuple[str, Values, tuple[float, float], int]] = {
    "bernoulli-float32-0": ("bernoulli-float32", {"self": 0.0}, (0, 0), 5),
    "bernoulli-float32-1": ("bernoulli-float32", {"self": 1.0}, (1, 1), 5),
    "bernoulli_-float32-0": ("bernoulli_-float32", {"p": 0.0}, (0, 0), 5),
    "bernoulli_-tensor-float32-0": ("bernoulli_-tensor-float32", {"p": 0.0}, (0, 0), 5),
    **{
        name: (name, {}, ends.POSSIBLE[name], times)
        for name, times in (("rand-float32", 4), ("randn-float32", 1), ("exponential_-float32", 1))
    },
}


def is_certain(cell: Cell, result: np.ndarray, extra: Any, end: ends.Certain) -> None:
    what = f"{cell.name} with {end.changes}"
    if wrong := np.count_nonzero(differs := result != np.asarray(end.result)):
        wanted, seen = f"only {end.result} from {what}", result[differs][0]
        stats.at_most(int(wrong), result.size, STRAYS, wanted, f"{wrong} others, such as {seen}")
    if end.mask is not None and extra is not None:
        expect.same(extra, result != 0, f"a mask of the kept elements from {what}")


def fills_bounds(cell: Cell, values: np.ndarray, bounds: ends.Bounds) -> None:
    what, (_, least, greatest) = f"{cell.name} with {bounds.changes}", bounds
    low, high = values.min().item(), values.max().item()
    inside = least <= low and high <= greatest
    expect.that(inside, f"{what} within [{least}, {greatest}]", f"values from {low} to {high}")
    span, whole = greatest - least + 1, values.astype(np.int64)
    places = (whole - np.int64(least)).view(np.uint64) / span
    stats.fits_everywhere(np.sort(places + 0.5 / span), UNIFORM, 1 / span, what)
    odd = int(np.count_nonzero(whole & 1))
    stats.rate(odd, values.size, 0.5, f"an odd number from {what}", 1 / span * (span % 2))
    if values.size / span > 20:
        for end in (least, greatest):
            stats.rate(
                int(np.count_nonzero(whole == end)), values.size, 1 / span, f"{end} from {what}"
            )


def has_ends(cell: Cell) -> bool:
    return bool(ends.certain(cell) or ends.far(cell) or ends.widest(cell))


@pytest.mark.requirement("OP-29")
@pytest.mark.parametrize("name", where(has_ends))
def test_ends_of_range(backend: Backend, name: str) -> None:
    cell = CELLS[name].require(backend)
    for end in ends.certain(cell):
        seed_both(backend, 1)
        call = cell.call(backend, MEDIUM, changes=end.changes)
        is_certain(cell, call.result, call.extra, end)
    backend.exempt(f"far ends of {name}")
    for changes in ends.far(cell):
        seed_both(backend, 1)
        drawn, what = cell.draw(backend, MEDIUM, changes=changes), f"{name} with {changes}"
        fit.follows(cell, drawn, cell.distribution(MEDIUM, changes), what, narrow=True)
    for bounds in ends.widest(cell):
        seed_both(backend, 1)
        fills_bounds(
            cell, cell.call(backend, MEDIUM, changes=bounds.changes).result.ravel(), bounds
        )


@pytest.mark.requirement("OP-29")
@pytest.mark.parametrize("name", ["dropout", "native_dropout"])
def test_gradient_at_ends(backend: Backend, name: str) -> None:
    for p in (0.0, 1.0):
        seed_both(backend, 1)
        x = ones(backend).requires_grad_()
        y = overloads.results(f"{name}.default", {"input": x, "p": p, "train": True})[0]
        y.backward(ones(backend))
        expect.same(x.grad, y, f"a gradient equal to the output at p = {p}")


@pytest.mark.requirement("OP-29")
@pytest.mark.parametrize("name", NEVER)
def test_impossible_value_never_comes(backend: Backend, name: str) -> None:
    cell_name, changes, possible, times = NEVER[name]
    cell = CELLS[cell_name].require(backend)
    arguments = cell.arguments(backend.device, LARGE, form=cell.op.reference, changes=changes)[0]
    seed_both(backend, 1)
    for _ in range(math.ceil(times * 2**24 / math.prod(LARGE))):
        drawn = as_numpy(overloads.results(cell.op.reference, arguments)[0])
        backend.sync()
        ends.within(drawn, possible, f"{cell.op.name} with {changes or cell.op.values}")


@pytest.mark.requirement("EXEC-25")
@pytest.mark.parametrize("name", ["dropout-float32", "bernoulli-float32", "randint-int64"])
def test_compiled_ends(backend: Backend, name: str) -> None:
    cell = CELLS[name].require(backend)
    op = overloads.overload(cell.op.reference)
    function: Callable[..., Any] = compiled(backend, lambda *args, **named: op(*args, **named))

    def draw(changes: Values) -> np.ndarray:
        seed_both(backend, 1)
        arguments = cell.arguments(backend.device, MEDIUM, form=cell.op.reference, changes=changes)
        return as_numpy(overloads.results(cell.op.reference, arguments[0], function)[0])

    for end in ends.certain(cell):
        is_certain(cell, draw(end.changes), None, end)
    for bounds in ends.widest(cell):
        fills_bounds(cell, draw(bounds.changes).ravel(), bounds)
