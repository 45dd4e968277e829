"""From what an op returned to its variates, checking all that is not random on the way."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from .. import expect
from ..failure import Mismatch
from ..stats import rate


class Call(NamedTuple):
    """A call that has been made, with its tensors on the host."""

    arguments: Mapping[str, Any]
    result: np.ndarray
    #: The mask or the noise, if the op gives one.
    extra: np.ndarray | None
    eps: float


Reader = Callable[[Call], np.ndarray]

# SELU's saturation value, to which alpha dropout sets what it drops.
_ALPHA = 1.7580993408473766


def as_numpy(tensor: torch.Tensor) -> np.ndarray:
    """On the host, in a dtype that NumPy computes with. Complex parts are adjacent."""
    # Split first, since PyTorch/XLA drops the imaginary part when it copies out a complex128.
    tensor = (torch.view_as_real(tensor) if tensor.is_complex() else tensor).detach().cpu()
    tensor = tensor.float() if tensor.dtype in (torch.float16, torch.bfloat16) else tensor
    return np.atleast_1d(tensor.numpy())


def as_is(call: Call) -> np.ndarray:
    return call.result


def below_one(call: Call) -> np.ndarray:
    low, high = call.result.min(), call.result.max()
    expect.that(low >= 0 and high < 1, "values in [0, 1)", f"values from {low} to {high}")
    return call.result


def above_low(call: Call) -> np.ndarray:
    """Less the lower bound, since float64 cannot tell large integers apart."""
    return call.result - call.result.dtype.type(call.arguments["from"])


def permutation(call: Call) -> np.ndarray:
    order, n = call.result, call.result.size
    present = np.zeros(n, dtype=bool)
    present.put(order.astype(np.int64, copy=False), True, mode="clip")
    lacking = n - np.count_nonzero(present)
    expect.that(not lacking, f"each number below {n} once", f"{lacking} that are absent")
    ascents = np.count_nonzero(order[: n - 1 : 2] < order[1::2])
    rate(int(ascents), n // 2, 0.5, "a pair of neighbours in ascending order")
    return order


def ordered_pair(call: Call) -> np.ndarray:
    first, second = call.result.reshape(-1, 2).T
    expect.that((first != second).all(), "two different classes", "one class twice")
    return first * 4 + second


def first_share(call: Call) -> np.ndarray:
    first, second = call.result.reshape(-1, 2).T
    _close(first + second, 1, 4 * call.eps, "shares that add up to")
    return first


def slope(call: Call) -> np.ndarray:
    slopes = call.result / as_numpy(call.arguments["self"])
    if call.extra is not None and not np.array_equal(call.extra, slopes):
        _close(call.extra, slopes, call.eps, "noise that is the slope")
    return slopes


def dropout(call: Call) -> np.ndarray:
    x = as_numpy(call.arguments.get("input", call.arguments.get("self")))
    kept = _scaled(call, x, call.arguments["p"], call.eps)
    if call.extra is not None:
        expect.that(call.extra.dtype == bool, "a mask of dtype bool", call.extra.dtype)
        expect.that(np.array_equal(call.extra, kept), "a mask of the kept elements", "another")
    return kept


def attention(call: Call) -> np.ndarray:
    weights = call._replace(result=call.result[..., :-1])
    # An accelerator may multiply matrices in bfloat16.
    return _scaled(weights, 1, call.arguments["dropout_p"], torch.finfo(torch.bfloat16).eps)


def alpha_dropout(call: Call) -> np.ndarray:
    x, p = as_numpy(call.arguments.get("input", call.arguments.get("self"))), call.arguments["p"]
    restored = call.result / alpha_scale(p) - _ALPHA * p
    kept = restored > 0
    _close(
        restored, np.where(kept, x, -_ALPHA), 16 * call.eps, "once its shift and scale are undone"
    )
    return kept


def alpha_scale(p: float) -> float:
    return 1 / math.sqrt((_ALPHA**2 * p + 1) * (1 - p))


def by_channel(read: Reader) -> Reader:
    def channels(call: Call) -> np.ndarray:
        kept = read(call)
        whole = np.array_equal(kept[..., 0], kept[..., 1])
        expect.that(whole, "whole channels dropped", "a part of one")
        return kept[..., 0]

    return channels


def _scaled(call: Call, x: Any, p: float, eps: float) -> np.ndarray:
    """Which elements were kept. Taking `p` from 1 may cost the precision of a float32."""
    kept = call.result != 0
    tolerance = 2 * (eps + min(eps, torch.finfo(torch.float32).eps) / (1 - p)) / (1 - p)
    factors = call.result / x
    factors += np.multiply(~kept, 1 / (1 - p), dtype=factors.dtype)
    _close(factors, 1 / (1 - p), tolerance, f"a factor, at p = {p:g}, of")
    return kept


def _close(seen: np.ndarray, expected: Any, tolerance: float, what: str) -> None:
    if np.ndim(expected):
        least, most = (error := seen - expected).min(), error.max()
    else:
        least, most = seen.min() - expected, seen.max() - expected
    if not -tolerance <= least <= most <= tolerance:
        at = int(np.argmin(np.abs(seen - expected) <= tolerance))
        wanted = np.broadcast_to(expected, seen.shape).flat[at]
        raise Mismatch(f"{what} {wanted:.9g}", f"{seen.flat[at]:.9g} at element {at}")
