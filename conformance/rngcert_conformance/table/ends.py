"""The ends of each parameter's range, in each dtype, and what an op must give there."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from .. import expect
from .cell import Cell
from .layouts import largest_integer
from .ops import Values

#: The least and the greatest result of some cells. One outside may come only once in 2^24.
POSSIBLE = {
    "rand-float32": (0, 1 - 2.0**-24),
    "randn-float32": (-9, 9),
    "exponential_-float32": (2.0**-126, 64),
}


class Certain(NamedTuple):
    """Parameters that leave one result."""

    changes: Values
    #: What the last dimension of the result holds.
    result: Any
    mask: bool | None = None


class Bounds(NamedTuple):
    """Arguments of an integer op, and the least and the greatest result."""

    changes: Values
    least: int
    greatest: int


def within(values: np.ndarray, possible: tuple[float, float], what: str) -> None:
    (least, greatest), low, high = possible, values.min(), values.max()
    wanted = f"{what} within [{least:.9g}, {greatest:.9g}]"
    expect.that(least <= low and high <= greatest, wanted, f"values from {low} to {high}")


def certain(cell: Cell) -> Sequence[Certain]:
    name = cell.op.name
    if cell.dtype.is_complex:
        return []
    if name.startswith("bernoulli"):
        return [Certain({"self" if name == "bernoulli" else "p": p}, p) for p in (0.0, 1.0)]
    if "dropout" in name:
        return [Certain({"p": p}, 1 - p, not p) for p in (0.0, 1.0)]
    if name.startswith("multinomial"):
        return _certain_picks(cell)
    return {
        "uniform_": [Certain({"from": 1.5, "to": 1.5}, 1.5)],
        "normal_": [Certain({"mean": 1.5, "std": 0.0}, 1.5)],
        "normal": [Certain({"mean": 1.5, "std": 0.0}, 1.5)],
        "randint": [Certain({"to": 1}, 0)],
        "random_-range": [Certain({"from": 5, "to": 6}, 5)],
        "poisson": [Certain({"self": rate}, 0) for rate in (0.0, 1e-30)],
        "binomial": [
            Certain({"count": count, "prob": prob}, count * prob)
            for count, prob in [(0.0, 0.5), (50.0, 0.0), (50.0, 1.0), (2.0**24, 1.0)]
        ],
        "rrelu": [Certain({"lower": slope, "upper": slope}, -slope) for slope in (0.0, 0.25)],
    }.get(name, [])


def far(cell: Cell) -> Sequence[Values]:
    """Parameters that are nearly as large or as small as the dtype can hold."""
    name = cell.op.name
    if name == "geometric_":
        return [{"p": 1e-9}] if largest_integer(cell.dtype) >= 2**53 else []
    if not cell.dtype.is_floating_point:
        return []
    info = torch.finfo(cell.dtype)
    # Results stay clear of overflow, and of the subnormal numbers that a device may flush to 0.
    big, small = (
        info.max / 64,
        2.0 ** round(math.log2(info.tiny) * (0.5 if info.max < 1e5 else 0.75)),
    )
    if name.startswith("multinomial"):
        scales = small, 16.0 if info.max < 1e5 else 1 / small
        return [{"self": tuple(w * scale for w in cell.op.values["self"])} for scale in scales]
    normal = [{"mean": 0.0, "std": std} for std in (small, big)]
    ranges = (-info.max / 2, info.max / 2), (0.0, info.max), (-small, 0.0)
    ends: dict[str, Sequence[Values]] = {
        "uniform_": [{"from": low, "to": high} for low, high in ranges],
        "normal_": normal,
        "normal": normal,
        "exponential_": [{"lambd": 1 / scale} for scale in (small, big)],
        "cauchy_": [{"median": 0.0, "sigma": sigma} for sigma in (small, big / 2)],
        "log_normal_": [{"mean": math.log(scale)} for scale in (small, big / 2)],
        "binomial": [{"count": 2.0**20, "prob": 2.0**-19}],
        "gamma": [{"self": 0.0625}],
        "dirichlet": [{"self": (0.125, 8.0)}],
    }
    return ends.get(name, [])


def widest(cell: Cell) -> Sequence[Bounds]:
    if not cell.op.name.startswith(("randint", "random_")):
        return []
    top = largest_integer(cell.dtype)
    if cell.op.name == "random_":
        return [Bounds({}, 0, top)]
    bottom = -top if cell.dtype.is_floating_point else torch.iinfo(cell.dtype).min
    # The bound is itself an int64, and torch moves that of a float to one that the dtype holds.
    past = top if cell.dtype.is_floating_point else min(top + 1, 2**63 - 1)
    if cell.op.name == "randint":
        return [Bounds({"to": past}, 0, past - 1)]
    return [
        Bounds({"from": bottom, "to": past}, bottom, past - 1),
        Bounds({"from": bottom, "to": None}, bottom, top),
    ]


def _certain_picks(cell: Cell) -> Sequence[Certain]:
    """The only class of positive weight, at either end, and a tiny one that must have its turn."""
    tiny = [2.0**-12] if cell.dtype == torch.float16 else [1e-10, 1e-30]
    if cell.op.name != "multinomial-two":
        return [
            Certain({"self": (1.0, 0.0, 0.0, 0.0)}, 0),
            *(Certain({"self": (0.0, 0.0, 0.0, weight)}, 3) for weight in (1.0, tiny[-1])),
        ]
    # In float16 no weight is so small that it never comes first.
    return [Certain({"self": (0.0, w, 0.0, 1.0)}, (3, 1)) for w in tiny if w < 2**-24]
