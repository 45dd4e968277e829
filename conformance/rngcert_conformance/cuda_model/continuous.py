"""The real-valued samplers.

`uniform` and `rrelu` are CUDA's to the bit. The others use exact functions where the GPU uses
approximate instructions, so they agree with it to a tolerance.
"""

import numpy as np
from numpy.typing import ArrayLike

from rngcert_conformance.cuda_model.arithmetic import cast, fma, working_type
from rngcert_conformance.cuda_model.stream import Stream
from rngcert_conformance.cuda_model.variates import evaluate, standard_normal, unit_uniform


def uniform(
    stream: Stream,
    n: int,
    dtype: str = "float32",
    low: float = 0.0,
    high: float = 1.0,
    *,
    at: ArrayLike | None = None,
) -> np.ndarray:
    start, end = cast(low, dtype), cast(high, dtype)
    span = cast(end - start, dtype)
    values = cast(fma(unit_uniform(stream, n, dtype, at), span, start), dtype)
    return np.where(values == end, start, values)


def normal(
    stream: Stream,
    n: int,
    dtype: str = "float32",
    mean: float = 0.0,
    std: float = 1.0,
    *,
    at: ArrayLike | None = None,
) -> np.ndarray:
    return cast(fma(standard_normal(stream, n, dtype, at), std, mean), dtype)


def log_normal(
    stream: Stream,
    n: int,
    dtype: str = "float32",
    mean: float = 1.0,
    std: float = 2.0,
    *,
    at: ArrayLike | None = None,
) -> np.ndarray:
    return cast(evaluate(np.exp, fma(standard_normal(stream, n, dtype, at), std, mean)), dtype)


def exponential(
    stream: Stream,
    n: int,
    dtype: str = "float32",
    rate: float = 1.0,
    *,
    at: ArrayLike | None = None,
) -> np.ndarray:
    real = working_type(dtype)
    half_eps = np.finfo(real).eps / real(2)
    u = unit_uniform(stream, n, dtype, at)
    log = np.where(u >= real(1) - half_eps, -half_eps, evaluate(np.log, u))
    return cast(real(-1) / real(rate) * log, dtype)


def cauchy(
    stream: Stream,
    n: int,
    dtype: str = "float32",
    median: float = 0.0,
    sigma: float = 1.0,
    *,
    at: ArrayLike | None = None,
) -> np.ndarray:
    real = working_type(dtype)
    u = unit_uniform(stream, n, dtype, at)
    if real is np.float32:
        eps = np.finfo(real).eps
        u = np.clip(u, eps, real(1) - eps)
    return cast(fma(evaluate(np.tan, real(np.pi) * (u - real(0.5))), sigma, median), dtype)


def rrelu(
    stream: Stream, x: np.ndarray, dtype: str, lower: float = 1 / 8, upper: float = 1 / 3
) -> tuple[np.ndarray, np.ndarray]:
    """Training-mode output and noise for the flat, row-major input `x`."""
    u = cast(unit_uniform(stream, len(x), dtype, splits=False), dtype)
    slope = cast(fma(u.astype(np.float64), upper - lower, lower), dtype)
    noise = cast(np.where(x <= 0, slope, 1), dtype)
    return cast(x.astype(working_type(dtype)) * noise, dtype), noise
