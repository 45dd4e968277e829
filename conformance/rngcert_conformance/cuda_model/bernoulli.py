"""Coin flips: `bernoulli_` with a number or a tensor, and dropout. Each has its own layout."""

import numpy as np
from numpy.typing import ArrayLike

from rngcert_conformance.cuda_model.arithmetic import cast, itemsize, working_type
from rngcert_conformance.cuda_model.stream import Stream, ceil_div
from rngcert_conformance.cuda_model.variates import pick, unit_uniform, word_to_unit

_TENSOR_INCREMENT = 12
_VECTOR_BYTES = 16


def bernoulli(
    stream: Stream, n: int, dtype: str = "float32", p: float = 0.5, *, at: ArrayLike | None = None
) -> np.ndarray:
    return cast(unit_uniform(stream, n, dtype, at) < working_type(dtype)(p), dtype)


def bernoulli_tensor(stream: Stream, p: np.ndarray, dtype: str = "float32") -> np.ndarray:
    """One flip for each element of the flat array `p`. The layout is the same on every GPU."""
    if len(p) == 0:
        return cast(p, dtype)
    blocks = stream.blocks(stream.reserve(_TENSOR_INCREMENT), np.arange(ceil_div(len(p), 4)))
    return cast(word_to_unit(blocks.ravel()[: len(p)]) <= p.astype(working_type(dtype)), dtype)


def dropout_width(n: int, dtype: str, storage_offset: int = 0) -> int:
    """Elements that a thread takes at once, for a dense input in an aligned allocation."""
    width = _VECTOR_BYTES // itemsize(dtype)
    while n % width or storage_offset % width:
        width //= 2
    return width


def dropout(
    stream: Stream, x: np.ndarray, dtype: str, p: float, width: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Training-mode `native_dropout` of the flat input `x`: the output and the mask."""
    n = len(x)
    if p == 1 or n == 0:
        return np.zeros_like(x), np.zeros(n, bool)
    real = working_type(dtype)
    u = word_to_unit(_dropout_words(stream, n, width or dropout_width(n, dtype)))
    mask = u.astype(real) < real(1 - p)
    return cast(x.astype(real) * mask * (real(1) / real(1 - p)), dtype), mask


def _dropout_words(stream: Stream, n: int, width: int) -> np.ndarray:
    if width == 1:
        return pick(*stream.draw(n, 4, None))
    offset, threads = stream.launch(n, 4)
    pass_, thread = np.divmod(np.arange(n // width), threads)
    per_pass = ceil_div(width, 4)
    blocks = [stream.blocks(offset, thread, pass_ * per_pass + k) for k in range(per_pass)]
    return np.hstack(blocks)[:, :width].ravel()
