"""The mutants of layout, rank, dependence, range and long runs, each at its stated limit.

One is in a single op. Unless it names a dtype it is in all of them, since the covering design
lets an op meet a layout in only one. Each changes what its op gives, so all count as live.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

from rngcert_conformance import overloads
from rngcert_conformance.checks.test_layouts import MULTIPLYING
from rngcert_conformance.table import CELLS, covering
from rngcert_conformance.table.covering import LARGE_SHAPES, SUBJECTS
from rngcert_conformance.table.ops import OPS
from rngcert_conformance.table.views import VIEWS

from . import cases, slips
from .kernel import is_of, size_of
from .wrapping import Wrapped, Wrapping

#: How to tell each layout from a tensor.
LAYOUTS = {
    "transposed": lambda x: x.dim() == 2 and x.stride(0) == 1 < x.stride(1),
    "permuted": lambda x: x.dim() > 2 and x.stride(-1) == 1 and 0 < x.stride(0) < x.stride(1),
    "channels_last": lambda x: x.dim() == 4 and x.stride(1) == 1 and x.stride(3) == x.shape[1],
    "spread_channels": lambda x: x.dim() == 4 and x.stride(1) == 1 and x.stride(3) > x.shape[1],
    "strided": lambda x: x.dim() > 0 and x.stride(-1) == 2 and x.storage_offset() == 1,
    "sliced": lambda x: x.dim() > 1 and x.stride(-1) == 1 and x.stride(-2) == x.shape[-1] + 3,
    "offset": lambda x: x.is_contiguous() and x.storage_offset() > 0,
    "expanded": lambda x: 0 in x.stride(),
}
assert LAYOUTS.keys() == VIEWS.keys() - {"contiguous"}


@dataclass(frozen=True)
class Mutant:
    #: An op, a cell or a subject of the covering design, with which its cases' names begin.
    where: str
    form: str
    name: str
    fault: Callable
    when: Callable
    #: The check to try first.
    aimed: str

    def __str__(self):
        return f"{self.where} as {self.form}, {self.name}"

    def planted(self, healthy=False):
        return Wrapping(Wrapped.run if healthy else self.fault, [self.form], self.when)

    def cases(self):
        def is_about(case, start):
            return any(str(value).startswith(start) for _, value in case.arguments)

        # A subject's op is also drawn in each of its cells.
        starts = self.where, f"{self.where.partition('.')[0]}-"
        about = [case for case in cases.core() if is_about(case, starts)]
        return sorted(
            about, key=lambda x: (x.check.__name__ != self.aimed, not is_about(x, self.where))
        )


def mutants():
    for name in SUBJECTS:
        yield from _of_layout(name)
    for op in OPS:
        yield from _of_rank(op)
        fault = functools.partial(slips.restarts, calls=5000)
        when = _of_op(op.name)
        yield Mutant(
            op.name, op.reference, "restarts after 5,000 calls", fault, when, "test_long_run"
        )
    for cell in CELLS.values():
        for name, aimed, fault, parameters in (*_of_dependence(cell), *_of_ends(cell)):
            when = functools.partial(_of_cell, cell, parameters.pop("least", 0))
            fault = functools.partial(fault, **parameters)
            yield Mutant(cell.name, cell.op.reference, name, fault, when, f"test_{aimed}")


def _of_op(name):
    """`multinomial` has one overload for three ops."""

    def when(call):
        weights = call.arguments.get("self")
        return "num_samples" not in call.arguments or is_of(
            CELLS[f"{name}-{str(weights.dtype).removeprefix('torch.')}"], call.arguments
        )

    return when


def _of_cell(cell, least, call):
    return is_of(cell, call.arguments) and size_of(call.arguments) >= least


def _of_layout(subject):
    name, form, keys = SUBJECTS[subject]
    op, key = next(op for op in OPS if op.name == name), keys[-1]
    written = key in overloads.written(form)
    for layout, has_it in LAYOUTS.items():
        if not any(covering.can_be(subject, layout, shape) for shape in LARGE_SHAPES):
            continue
        kinds = {"does not advance": slips.does_not_advance}
        if overloads.takes_generator(form):
            kinds["ignores generator="] = slips.ignores_generator
        if name != "randperm":
            kinds["gives four neighbours one number"] = _shares_along_longest
        if written:
            kinds["is left unwritten"] = functools.partial(slips.leaves_unwritten, key=key)
            kinds["is left unwritten at its end"] = functools.partial(
                slips.leaves_last_unwritten, key=key
            )
        if written and layout in ("strided", "sliced", "offset"):
            kinds["is written as if contiguous"] = functools.partial(
                slips.writes_as_if_contiguous, key=key
            )
        if written and layout in ("sliced", "offset"):
            kinds["is written one past its end"] = functools.partial(slips.writes_one_past, key=key)
        if key in op.other and not written and layout != "expanded":
            valid = torch.tensor(op.values[key]).flatten()[0].item()
            kinds["is read as if contiguous"] = functools.partial(
                slips.reads_as_if_contiguous, key=key, valid=valid
            )
        if name == "native_dropout" and layout in ("transposed", "permuted", "channels_last"):
            kinds["returns its mask in the order of memory"] = slips.mask_is_in_memory_order
        if name in MULTIPLYING:
            kinds["misplaces its gradient"] = functools.partial(
                slips.gradient_is_misplaced, key=key
            )

        def when(call, has_it=has_it):
            return _of_op(name)(call) and has_it(call[key]) and size_of(call.arguments) > 2**16

        for kind, fault in kinds.items():
            yield Mutant(subject, form, f"{layout}, past 2^16: {kind}", fault, when, "test_layout")


def _shares_along_longest(call):
    x = next(x for x in call.arguments.values() if torch.is_tensor(x))
    long_last = "multinomial" not in call.form and x.shape[-1] > max(x.shape[:-1], default=0)
    vector = x.dim() == 1
    slips.shares(call, -1 if long_last or vector else _longest(x.shape[:-1]), count=4)


def _longest(shape):
    return max(range(len(shape)), key=shape.__getitem__)


def _result_shape(call):
    state = call.generator.get_state()
    copies = {key: call[key].clone() for key in overloads.written(call.form)}
    shape = call.run(**copies)[0].shape
    call.generator.set_state(state)
    return shape


def _of_rank(op):
    """In the op's own overload, or for a factory in that with `out`."""
    subject = next(name for name, each in SUBJECTS.items() if each.op == op.name)
    form = SUBJECTS[subject].form

    def mutant(name, fault, has_shape):
        def when(call):
            return _of_op(op.name)(call) and has_shape(_result_shape(call))

        return Mutant(subject, form, name, fault, when, "test_layout")

    ranks = {covering.rank(subject, shape) for shape in covering.SHAPES} - {None}
    for rank in sorted(ranks):

        def has_rank(shape, rank=rank):
            return len(shape) == rank

        yield mutant(f"of rank {rank}: does not advance", slips.does_not_advance, has_rank)
        if overloads.takes_generator(form):
            yield mutant(f"of rank {rank}: ignores generator=", slips.ignores_generator, has_rank)
        if rank > 1:
            fault = functools.partial(slips.shares, dimension=0, period=1)
            yield mutant(f"of rank {rank}: repeats along its first dimension", fault, has_rank)
    # In these ops, the last dimension is not the one that grows.
    short = op.name.startswith(("feature", "dirichlet", "multinomial-one", "multinomial-two"))
    for name, dimension in (("first", 0), ("last", -1)):
        if covering.rank(subject, f"long_{name}") and not (short and name == "last"):
            fault = functools.partial(slips.shares, dimension=dimension, period=2**16)
            if op.name.startswith("multinomial") and name == "first":
                fault = slips.wraps_rows
            yield mutant(
                f"wraps the index of its {name} dimension at 16 bits",
                fault,
                lambda shape, dimension=dimension: len(shape) > 1 and shape[dimension] > 2**16,
            )


def _of_dependence(cell):
    name = cell.op.name
    if name == "randperm":
        large = {"least": 65}
        yield "is a single cycle past 64", "cycles", slips.is_one_cycle, {**large}
        yield "has no fixed point", "cycles", slips.has_no_fixed_point, {}
        yield "is even", "cycles", slips.is_even, {}
    elif name == "multinomial-two":
        for how, by_weight in (("class", False), ("weight", True)):
            sorting = {"by_weight": by_weight, "start": 2}
            yield (
                f"sorts picks after the second by {how}",
                "order_of_picks",
                slips.sorts_picks,
                sorting,
            )
    elif name.startswith(("feature", "attention", "dirichlet")):
        return  # Their variates are not single elements.
    else:
        large = {"least": 2**16}
        if not cell.op.whole or (name.startswith("rand") and cell.dtype != torch.bool):
            for lag in (1, 1000):
                sharing = {"lag": lag, **large}
                yield f"shares sizes at distance {lag}", "no_period", slips.shares_sizes, sharing
        if not cell.dtype.is_complex:
            for length in (4, 8):
                even = {"length": length, **large}
                yield f"has even runs of {length}", "no_period", slips.has_even_runs, even
            yield "is stratified", "no_period", slips.is_stratified, large


def _of_ends(cell):
    name, aimed = cell.op.name, "ends_of_range"
    if cell.dtype.is_complex:
        return
    probability = {"bernoulli": "self", "binomial": "prob"}.get(name, "p")
    if name.startswith(("bernoulli", "binomial")) or "dropout" in name:
        gap = 2**-12 if name != "bernoulli" and "tensor" not in name else max(2**-12, cell.eps)
        for end, bound in (("0", {"low": 2**-12}), ("1", {"high": 1 - gap})):
            yield f"keeps p off {end}", aimed, slips.clamps, {"keys": [probability], **bound}
    if name.startswith("bernoulli") and cell.dtype == torch.float32:
        for wrong in (1, 0) if name == "bernoulli" else (1,):
            rare = {"key": probability, "rate": 2**-24, "wrong": wrong}
            what = f"gives a {wrong} at p = {1 - wrong} once in 2^24"
            yield what, "impossible_value_never_comes", slips.strays, rare
    if name == "poisson":
        yield "keeps its rate off 0", aimed, slips.clamps, {"keys": ["self"], "low": 2**-12}
    scales = {"uniform_": ["from", "to"], "exponential_": ["lambd"], "cauchy_": ["sigma"]}
    if keys := scales.get(name, ["std"] * (name in ("normal", "normal_"))):
        root = math.sqrt(torch.finfo(cell.dtype).max) / 4
        yield "cuts a large parameter", aimed, slips.clamps, {"keys": keys, "high": root}
        if name != "uniform_":
            yield "raises a small parameter", aimed, slips.clamps, {"keys": keys, "low": 1 / root}
    if name.startswith("multinomial") and cell.dtype != torch.float16:
        yield "raises weights to 1e-20", aimed, slips.clamps, {"keys": ["self"], "low": 1e-20}
        if name == "multinomial-two":
            tiny = {"below": 1e-20}
            yield "repeats a pick for a tiny weight", aimed, slips.repeats_for_tiny_weight, tiny
    if name == "random_-range" and cell.dtype.is_signed and not cell.eps:
        yield "overflows the widest span", aimed, slips.overflows_span, {}
    if name in ("randint", "random_-range", "random_") and cell.dtype_name in ("uint8", "int8"):
        yield "lacks its greatest value", aimed, slips.lacks_greatest, {}
