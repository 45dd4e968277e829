"""Which op is tried in which dtype, layout and shape.

All combinations would be too many, so `covering.txt` has rows in which each pair of values meets.
It is stored because users' expectations name its rows. `make covering` adds those that it lacks.
"""

import functools
import itertools
from pathlib import Path
from typing import NamedTuple

from .. import overloads
from .cell import CELLS, Cell
from .layouts import SMALL, Shape
from .ops import OPS
from .views import VIEWS

STORED = Path(__file__).with_suffix(".txt")

#: Each is past 2^16 elements, and so is each long dimension. None is a multiple of 8, at which
#: CUDA's dropout reads the next draw's words.
LARGE_SHAPES: dict[str, Shape] = {
    "rank_1": (71_743,),
    "long_first": (66_559, 2),
    "long_last": (2, 66_559),
    "rank_3": (3, 20, 1_101),
    "rank_4": (3, 12, 43, 43),
    "rank_5": (3, 5, 7, 11, 59),
}
SMALL_SHAPES: dict[str, Shape] = {
    "rank_0": (),
    "small_1": (7,),
    "small_2": SMALL,
    "small_4": (3, 2, 1, 3),
}
SHAPES = LARGE_SHAPES | SMALL_SHAPES

#: The shapes of the ops that do not take every rank. Only these ops get `small_1`.
_ONLY_SHAPES = {
    "attention": {"rank_4", "rank_5"},
    "dirichlet": SHAPES.keys() - {"rank_0", "rank_1", "long_last"},
    "multinomial-one": {"long_first", "small_1", "small_2"},
    "multinomial-two": {"long_first", "small_1", "small_2"},
    "multinomial-replacement": {"rank_1", "long_first", "long_last", "small_1", "small_2"},
    "randperm": {"rank_1", "small_1"},
}


class Subject(NamedTuple):
    """The tensors of one overload that take the layout. Its other tensors stay contiguous."""

    op: str
    form: str
    tensors: tuple[str, ...]


def _subjects() -> dict[str, Subject]:
    subjects = {}
    for op in OPS:
        tensors = overloads.tensor_arguments(op.reference)
        # The noise of `rrelu` is torch's own tensor, and its kernels take it to be contiguous.
        for key in sorted(tensors - {"noise", "key", "value"}):
            together = ("query", "key", "value") if key == "query" else (key,)
            subjects[f"{op.name}.{key}"] = Subject(op.name, op.reference, together)
    for name in ("rand", "randn", "randint"):
        subjects[f"{name}.like"] = Subject(name, f"{name}_like.default", ("self",))
    outs = {"rand": "generator_out", "randn": "generator_out", "randint": "generator_out"}
    outs |= {"randperm": "generator_out", "normal": "Tensor_Tensor_out", "bernoulli": "out"}
    for name, form in outs.items():
        subjects[f"{name}.out"] = Subject(name, f"{name}.{form}", ("out",))
    return subjects


SUBJECTS = _subjects()
#: The subjects that are tried in compiled code too.
COMPILED = ("dropout.input", "randn.like", "bernoulli.self")


class Row(NamedTuple):
    mode: str
    subject: str
    dtype: str
    view: str
    shape: str

    @property
    def name(self) -> str:
        return "-".join(self[1:])

    @property
    def cell(self) -> Cell:
        return CELLS[f"{SUBJECTS[self.subject].op}-{self.dtype}"]


@functools.cache
def has_dtype(subject: str, dtype: str) -> bool:
    return f"{SUBJECTS[subject].op}-{dtype}" in CELLS


@functools.cache
def has_view(subject: str, view: str) -> bool:
    op, form, tensors = SUBJECTS[subject]
    if view == "expanded":  # OP-25 is about writing to one.
        return tensors[0] not in overloads.written(form)
    # CUDA's fused attention needs aligned rows.
    return op != "attention" or view not in ("sliced", "offset")


@functools.cache
def rank(subject: str, shape: str) -> int | None:
    """That of the subject's tensors, or None if the op is not drawn in that shape."""
    op, asked = SUBJECTS[subject].op, len(SHAPES[shape])
    if shape not in _ONLY_SHAPES.get(op, SHAPES.keys() - {"small_1"}):
        return None
    return (max(asked, 3) if asked else None) if op.startswith("feature") else asked


def can_be(subject: str, view: str, shape: str) -> bool:
    dimensions = rank(subject, shape)
    of_classes = SUBJECTS[subject].op.startswith(("multinomial", "dirichlet")) and dimensions == 1
    fits = dimensions in VIEWS[view].ranks and not (of_classes and view == "expanded")
    return fits and has_view(subject, view)


def stored() -> list[Row]:
    lines = STORED.read_text().splitlines()
    return [Row(*line.split()) for line in lines if not line.startswith("#")]


def rows(mode: str) -> dict[str, Row]:
    return {row.name: row for row in stored() if row.mode == mode}


def fewest() -> set[Row]:
    """The plain rows for a backend without `eager_kernels`, where each costs a compile.

    Each op is drawn with no dimensions, and each subject in one large view. One that is written
    to is strided, and those that are read take the other layouts in turn.
    """
    plain, turns = list(rows("plain").values()), itertools.count()
    chosen = {SUBJECTS[row.subject].op: row for row in plain if row.shape == "rank_0"}
    for name, (_, form, tensors) in SUBJECTS.items():
        large = {r.view: r for r in plain if r.subject == name and r.shape in LARGE_SHAPES}
        others = [view for view in large if view not in ("contiguous", "strided")]
        written = tensors[0] in overloads.written(form)
        chosen[name] = large["strided" if written else sorted(others)[next(turns) % len(others)]]
    return set(chosen.values())
