"""The samplers of whole numbers, into integer and floating dtypes."""

import numpy as np
from numpy.typing import ArrayLike

from rngcert_conformance.cuda_model.arithmetic import PRECISION, cast, working_type
from rngcert_conformance.cuda_model.stream import Stream
from rngcert_conformance.cuda_model.variates import evaluate, random_bits, unit_uniform

_WIDE_SPAN = 2**28
_INT64_MIN = -(2**63)


def randint(
    stream: Stream, n: int, dtype: str, low: int, high: int | None, *, at: ArrayLike | None = None
) -> np.ndarray:
    """`random_(low, high)`. Without `high`, up to and including the dtype's largest integer."""
    if high is None and low == _INT64_MIN:
        return cast(random_bits(stream, n, dtype, True, at).view(np.int64), dtype)
    low, high = bounds(dtype, low, high)
    bits = random_bits(stream, n, dtype, high - low >= _WIDE_SPAN, at)
    return cast((bits % np.uint64(high - low) + np.uint64(low % 2**64)).view(np.int64), dtype)


def random(stream: Stream, n: int, dtype: str, *, at: ArrayLike | None = None) -> np.ndarray:
    """`random_()` with no bounds."""
    bits = random_bits(stream, n, dtype, dtype in ("int64", "float64"), at)
    return cast(bits % np.uint64(_largest(dtype) + 1), dtype)


def geometric(
    stream: Stream, n: int, dtype: str, p: float, *, at: ArrayLike | None = None
) -> np.ndarray:
    """A quotient very near an integer can land one away from the GPU's."""
    real = working_type(dtype)
    u = unit_uniform(stream, n, dtype, at)
    return cast(np.ceil(evaluate(np.log, u) / evaluate(np.log1p, real(-p))), dtype)


def bounds(dtype: str, low: int, high: int | None) -> tuple[int, int]:
    """The half-open range drawn from: moved inward where rounding to `dtype` would escape it."""
    if dtype in PRECISION:
        if (rounded := int(cast(low + 1, dtype))) < low:
            low = rounded + _spacing(low + 1, dtype)
        if high is not None and (rounded := int(cast(high - 1, dtype))) >= high:
            high = rounded - _spacing(high - 1, dtype)
    if high is None:
        high = _largest(dtype) + 1
    if low >= high:
        raise ValueError(f"[{low}, {high}) holds no value of {dtype}")
    return low, high


def _spacing(value: int, dtype: str) -> int:
    return 1 << (abs(value).bit_length() - PRECISION[dtype])


def _largest(dtype: str) -> int:
    if dtype in PRECISION:
        return 2 ** PRECISION[dtype]
    return 1 if dtype == "bool" else int(np.iinfo(dtype).max)
