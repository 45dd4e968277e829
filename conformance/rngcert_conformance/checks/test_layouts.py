"""Every op in every layout and rank, by the rows of the covering design."""

import math

import numpy as np
import pytest

from rngcert_conformance import expect, overloads, repeats
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import generator_if_any, seed_both
from rngcert_conformance.table import covering, fit
from rngcert_conformance.table.placed import Placed

PLAIN, COMPILED = covering.rows("plain"), covering.rows("compiled")
FEWEST = covering.fewest()
#: The ops that have a gradient, which is their noise.
MULTIPLYING = (
    *("dropout", "native_dropout", "alpha_dropout", "feature_dropout", "feature_alpha_dropout"),
    *("rrelu", "attention"),
)
#: A draw of fewer variates is repeated, and judged together with its repeats.
ENOUGH = 2**11


def holds(backend: Backend, row: covering.Row) -> None:
    placed = Placed(backend, row)
    cell, what = placed.cell, row.name
    distribution = cell.distribution(placed.shape)
    commonest = fit.commonest(cell, distribution)
    takes_one = row.mode == "plain" and overloads.takes_generator(placed.form)
    generator = generator_if_any(backend, 5) if takes_one else None

    seed_both(backend, 6 if generator else 5)
    drawn = [placed.draw(generator)]
    size = drawn[0].size
    # Enough calls that one element which never changes cannot be chance.
    calls = 2 if size >= ENOUGH else 44 if size == 1 else 6 + int(-32 / math.log2(commonest))
    drawn += [placed.draw(generator) for _ in range(calls - 1)]
    repeats.all_written(drawn, commonest, what)
    if size >= ENOUGH:
        fit.follows(cell, drawn[0], distribution, what)
        bits = repeats.sides(what, *drawn)
        repeats.uncorrelated(bits[0], None, f"the elements of {what}")
        repeats.no_repeated_run(bits, f"{what} and the next draw")
    else:
        fit.follows(cell, np.concatenate(drawn), distribution, what)
        repeats.no_twins(drawn, commonest, what)

    seed_both(backend, 5)
    # The noise does not depend on what it multiplies, so that can vary in these same calls.
    multiplies = cell.op.name in MULTIPLYING
    again = [placed.draw(mixed=multiplies and bool(placed.other)) for _ in range(calls // 4 + 1)]
    expect.same(again, drawn[: len(again)], "the numbers that the same seed gave before")

    if multiplies:
        placed.gradient_matches()
    elif placed.other:
        mixed = np.stack([placed.draw(mixed=True) for _ in range(1 if size >= ENOUGH else 24)])
        other = placed.has_other()
        for changes, where in (({}, ~other), (placed.other, other)):
            if where.any():
                values = mixed.compress(where, axis=1).ravel()
                own = cell.distribution(placed.shape, changes)
                fit.follows(cell, values, own, f"{what}, where its parameters vary,", True)


@pytest.mark.requirement("OP-28")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("name", PLAIN)
def test_layout(backend: Backend, name: str) -> None:
    if PLAIN[name] not in FEWEST:
        backend.require("eager_kernels")
    holds(backend, row := PLAIN[name])
    # A permutation is only as long as its dtype can count.
    too_short = row.subject == "randperm.out" and row.view != "contiguous" and row.dtype != "int64"
    if too_short and "eager_kernels" in backend.features:
        holds(backend, row._replace(dtype="int64"))


@pytest.mark.requirement("EXEC-25")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("name", COMPILED)
def test_compiled_layout(backend: Backend, name: str) -> None:
    holds(backend, COMPILED[name])
