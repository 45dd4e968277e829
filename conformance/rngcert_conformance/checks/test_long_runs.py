"""Thousands of calls from one seed.

Reading a result is the slow part on an accelerator. So of n * n calls, only the first n, every
n-th and the last n are read. Whatever the length of a cycle, two of those are then equal.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

from rngcert_conformance import expect, overloads
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import compiled, seed_both
from rngcert_conformance.table import CELLS, Cell, fit, where
from rngcert_conformance.table.host import one_thread

#: The root of the number of calls, which is past 5,000. `rand` goes on past 2^16.
ROOT, LONGEST = 72, 258
#: Of any op, two of the draws that are read are equal by chance less than once in 10^10 runs.
SHAPE = (2, 64)
#: The ops for a backend that is slow to take a call.
COMMONEST = ("rand", "randn", "randint", "dropout", "multinomial-replacement")


def in_usual_dtype(cell: Cell) -> bool:
    integer = cell.op.name.startswith(("randint", "random", "randperm"))
    return cell.dtype_name == ("int64" if integer else "float32")


@one_thread()
def never_repeats(backend: Backend, cell: Cell, root: int, op: Callable[..., Any]) -> None:
    form = cell.op.reference
    read: dict[bytes, tuple[int, np.ndarray]] = {}

    def call_unread(times: int) -> None:
        positional, named = overloads.bound(
            form, cell.arguments(backend.device, SHAPE, form=form)[0]
        )
        for _ in range(times):
            op(*positional, **named)

    seed_both(backend, 7)
    calls = 0
    for place in [*range(root), *range(root, root**2, root), *range(root**2, root**2 + root)]:
        if place > calls:
            call_unread(place - calls)
            backend.sync()
        values, calls = cell.draw(backend, SHAPE, op=op), place + 1
        before = read.setdefault(values.tobytes(), (calls, values))[0]
        expect.that(before == calls, f"new numbers from call {calls}", f"those of call {before}")
    drawn = [values for _, values in read.values()]
    for part, name in ((drawn[:root], "first"), (drawn[-root:], "last")):
        what = f"the {name} {root} of {calls} calls of {cell.name}"
        fit.follows(cell, np.concatenate(part), cell.distribution(SHAPE), what)


@pytest.mark.requirement("STAT-19")
@pytest.mark.parametrize("name", where(in_usual_dtype))
def test_long_run(backend: Backend, name: str) -> None:
    cell = CELLS[name].require(backend)
    if cell.op.name not in COMMONEST:
        backend.require("eager_kernels")
    never_repeats(backend, cell, ROOT, overloads.overload(cell.op.reference))


@pytest.mark.requirement("STAT-19")
def test_longest_run(backend: Backend) -> None:
    backend.require("eager_kernels")
    never_repeats(backend, CELLS["rand-float32"], LONGEST, overloads.overload("rand.default"))


@pytest.mark.requirement("EXEC-25")
def test_compiled_long_run(backend: Backend) -> None:
    cell = CELLS["dropout-float32"]
    op = overloads.overload(cell.op.reference)
    never_repeats(backend, cell, ROOT, compiled(backend, lambda *arguments: op(*arguments)))
