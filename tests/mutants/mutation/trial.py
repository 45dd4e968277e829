"""Lists the mutants, shows by a direct test that one is live, and tries the suite on it."""

import functools
import math
from dataclasses import dataclass

import numpy as np
import torch

from rngcert_conformance import overloads
from rngcert_conformance.checks import test_table_statistics, test_table_streams
from rngcert_conformance.table import CELLS, HUGE, Cell

from . import cases
from .cases import BACKEND
from .kernel import planted
from .kinds import KINDS, SIZES, Kind

#: The direct test's shapes. They are not the suite's, so a fault that those hide is still live.
SHAPES = {0: (273, 271), 2**16: (273, 271), 2**20: (67_139, 17), 2**24: (127, 133_249)}
SEED = 0xFFFF_FFFF

#: The checks to try first, for a fault that appears from some size on and for one in another form.
AIMED = {2**20: test_table_statistics.test_large_draw, 2**24: test_table_statistics.test_huge_draw}
OF_FORMS = test_table_streams.test_every_form


@dataclass(frozen=True)
class Mutant:
    kind: Kind
    cell: Cell
    form: str
    size: int

    def __str__(self):
        size = f"2^{self.size.bit_length() - 1}" if self.size else "0"
        return f"{self.cell.name} as {self.form}, from size {size}: {self.kind.name}"

    def planted(self):
        return planted(self.kind.fault, self.cell, self.form, self.size)


def mutants():
    """Kinds by ops by dtypes by forms by sizes, as far as the specification's limits go."""
    for cell in CELLS.values():
        for form in cell.forms:
            most = cell.op.layout(HUGE, cell.dtype).arguments.get("n", math.inf)
            sizes = [size for size in SIZES[: 3 + (cell.dtype_name in cell.op.huge)] if size < most]
            # Another form is compared with the reference, at one size that is past 2^16.
            for size in sizes if form == cell.op.reference else sizes[:2][-1:]:
                for kind in KINDS:
                    if size in kind.sizes and kind.applies(cell, form):
                        yield Mutant(kind, cell, form, size)


def is_live(mutant):
    """Whether two plain calls give other numbers than the healthy kernel's."""
    cell, form, size = mutant.cell, mutant.form, mutant.size
    if mutant.kind.overlaps:
        with mutant.planted():
            first, second = _observe(cell, form, size, ())
        return second.tobytes()[second.nbytes // 16 :][: 256 * first.itemsize] in first.tobytes()
    # A rounded parameter may show only at an extreme.
    extremes = cell.op.extremes(cell.dtype) if mutant.kind.name.startswith("rounds") else []
    for changes in [None, *(tuple(each.items()) for each in extremes)]:
        with mutant.planted():
            seen = _observe(cell, form, size, changes)
        if not all(map(np.array_equal, seen, _healthy(cell, form, size, changes))):
            return True
    return False


def killer(mutant, favourites):
    """The requirement that catches the mutant. Checks in `favourites` are tried first."""
    cell, form = mutant.cell, mutant.form
    aimed = AIMED.get(mutant.size) if form == cell.op.reference else OF_FORMS

    def order(case):
        # At the ends of a range, torch may refuse a parameter that a fault has moved.
        is_last = case.requirement == "OP-29"
        return (
            is_last,
            case.check is not aimed,
            case.check in AIMED.values(),
            -favourites[case.check],
        )

    for case in sorted(_cases(cell), key=order):
        with mutant.planted():
            passes = case.passes()
        if not passes:
            _confirm_healthy(case, cell, form)
            favourites[case.check] += 1
            return case.requirement
    return None


def first_to_fail(planted, candidates):
    """The first of some cases that fails with a fault, and passes with `planted(healthy=True)`."""
    for case in candidates:
        with planted():
            passes = case.passes()
        if not passes:
            with planted(healthy=True):
                assert case.passes(), f"{case} fails on a healthy CPU"
            return case
    return None


@functools.cache
def _cases(cell):
    """The cases of `core` that are about the cell."""
    return [case for case in cases.core() if ("name", cell.name) in case.arguments]


@functools.cache
def _confirm_healthy(case, cell, form):
    """A check that fails whenever a kernel is planted has caught nothing."""
    with planted(lambda draw: draw.run(), cell, form, 0):
        assert case.passes(), f"{case} fails on a healthy {cell.name}"


@functools.lru_cache(maxsize=4)
def _healthy(*arguments):
    return _observe(*arguments)


def _observe(cell, form, size, changes):
    """With no `changes` to the parameters, those in tensors vary."""
    torch.default_generator.manual_seed(1 if overloads.takes_generator(form) else SEED)
    generator, mixed = torch.Generator().manual_seed(SEED), cell.op.other if changes is None else ()
    how = {"form": form, "changes": dict(changes or ()), "mixed": mixed}
    calls = [cell.call(BACKEND, shape, generator, **how) for shape in (SHAPES[size], SHAPES[0])]
    if cell.op.name.startswith("multinomial") and form == cell.op.reference and size <= 2**16:
        weights = torch.ones(2, 200_000, dtype=cell.dtype)
        samples = 1 if cell.op.name.endswith("one") else 64
        wide = torch.multinomial(weights, samples, "replacement" in cell.name, generator=generator)
        return [calls[0].result, np.append(calls[1].result, wide.numpy())]
    return [call.result for call in calls]
