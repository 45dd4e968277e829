"""The GPU's number formats and fused multiply-add.

Dtypes go by their torch names. NumPy has no bfloat16, so such values are held in float32.
"""

import functools
import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

PRECISION = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
"""Significant bits of each floating dtype."""


@functools.cache
def itemsize(dtype: str) -> int:
    return 2 if dtype == "bfloat16" else np.dtype(dtype).itemsize


def working_type(dtype: str) -> type[np.floating]:
    """The type that a kernel computes in before it rounds to `dtype`."""
    return np.float64 if dtype == "float64" else np.float32


def cast(values: ArrayLike, dtype: str) -> np.ndarray:
    """Convert as c10 does: to nearest even, and to the 16-bit formats by way of float32."""
    values = np.asarray(values)
    if dtype not in ("bfloat16", "float16"):
        return values.astype(dtype)
    single = values.astype(np.float32)
    if dtype == "float16":
        with np.errstate(over="ignore"):
            return single.astype(np.float16)
    bits = single.view(np.uint32).astype(np.int64)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
    return np.where(np.isnan(single), single, rounded.astype(np.uint32).view(np.float32))


def fma(a: np.ndarray | np.floating, b: ArrayLike, c: ArrayLike) -> np.ndarray:
    """`a * b + c` with a single rounding, in the dtype of `a`: float32 or float64.

    Rounding the intermediate sum to odd keeps the last rounding from being a second one
    (Boldo and Melquiond, 2008).
    """
    x, y, z = (np.asarray(value, a.dtype).astype(np.float64) for value in (a, b, c))
    if a.dtype == np.float32:
        return _add_to_odd(x * y, z).astype(np.float32)
    product, product_error = _two_product(x, y)
    total, total_error = _two_sum(z, product)
    result = np.asarray(total + _add_to_odd(total_error, product_error))
    # Near the ends of the range, those errors overflow or underflow.
    lost = ~np.isfinite(result) | (np.abs(product) < 2.0**-968) & (x != 0) & (y != 0)
    if lost.any():
        operands = (each[lost].tolist() for each in np.broadcast_arrays(x, y, z))
        result[lost] = list(map(_exact_fma, *operands))
    return result


def _exact_fma(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def _two_sum(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _two_product(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (a_high, a_low), (b_high, b_low) = _split(a), _split(b)
    product = a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def _split(a: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    fraction, exponent = np.frexp(a)
    high = np.ldexp(np.rint(fraction * 2.0**26), exponent - 26)
    return high, a - high


def _add_to_odd(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    total, error = _two_sum(a, b)
    inexact_and_even = (np.abs(error) > 0) & (total.view(np.int64) & 1 == 0)
    return np.where(inexact_and_even, np.nextafter(total, np.copysign(np.inf, error)), total)
