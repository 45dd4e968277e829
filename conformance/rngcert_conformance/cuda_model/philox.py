"""Philox4x32-10, from Salmon et al., "Parallel Random Numbers: As Easy as 1, 2, 3" (2011)."""

import numpy as np
from numpy.typing import ArrayLike

_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_ROUNDS = 10
_CHUNK = 8192  # Counters per pass, few enough for the temporaries to stay in cache.
_HALF = np.uint64(32)
_LOW = np.uint64(0xFFFFFFFF)


def philox4x32(key: int, low: ArrayLike, high: ArrayLike) -> np.ndarray:
    """The uint32 blocks, shaped (n, 4), for counters given as their 64-bit halves."""
    low, high = np.broadcast_arrays(
        np.atleast_1d(np.asarray(low, np.uint64)), np.asarray(high, np.uint64)
    )
    blocks = np.empty((len(low), 4), np.uint32)
    for start in range(0, len(low), _CHUNK):
        part = slice(start, start + _CHUNK)
        blocks[part] = _encrypt(key, low[part], high[part])
    return blocks


def _encrypt(key: int, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    c0, c1, c2, c3 = low & _LOW, low >> _HALF, high & _LOW, high >> _HALF
    for round_ in range(_ROUNDS):
        k0 = np.uint64((key + round_ * _KEY_STEPS[0]) % 2**32)
        k1 = np.uint64(((key >> 32) + round_ * _KEY_STEPS[1]) % 2**32)
        p0, p1 = c0 * _MULTIPLIERS[0], c2 * _MULTIPLIERS[1]
        c0, c1, c2, c3 = (p1 >> _HALF) ^ c1 ^ k0, p1 & _LOW, (p0 >> _HALF) ^ c3 ^ k1, p0 & _LOW
    return np.stack([c0, c1, c2, c3], axis=1)
