"""Tests that numbers are not used twice: by a period, an overlap, or elements left unwritten.

They work on any variates, in any dtype. Most first reduce each to one bit, its side of the median.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np
import scipy

from .failure import Mismatch
from .stats import check_p_value

#: Neither side of the median may have a larger share.
_LOPSIDED = 0.7
#: `no_repeated_run` looks for this many runs of bits of each piece.
_PROBES = 64
#: `no_overlap` compares up to this many elements. Longer overlaps are a correlation.
_SHORT = 512


def sides(what: str, *draws: np.ndarray) -> list[np.ndarray]:
    """For each variate, whether it lies above the median of the first draw's start."""
    start = draws[0][:4096]
    middle = np.partition(start, start.size // 2)[start.size // 2]
    above = min(np.greater, np.greater_equal, key=lambda f: abs(f(start, middle).mean() - 0.5))
    if start.size == 4096 and not 1 - _LOPSIDED < above(start, middle).mean() < _LOPSIDED:
        raise Mismatch(f"{what} to vary as its distribution does", f"mostly {middle}")
    return [above(draw, middle) for draw in draws]


def sizes(*draws: np.ndarray) -> list[np.ndarray]:
    """For each variate, whether it lies outside the middle half of the first draw's start.

    There are no such bits for variates that take too few values.
    """
    start = np.sort(draws[0][:4096])
    low, high = start[start.size // 4], start[-start.size // 4]
    if not 1 - _LOPSIDED < ((start < low) | (start > high)).mean() < _LOPSIDED:
        return []
    return [(draw < low) | (draw > high) for draw in draws]


def uncorrelated(first: np.ndarray, second: np.ndarray | None, what: str) -> None:
    """Test two rows of bits at every lag, or one against itself, with Azuma's bound."""
    n, mean = first.size, np.count_nonzero(first) / first.size
    places, weights = _ring(n)
    spectra = []
    for bits in (first,) if second is None else (first, second):
        folded = np.zeros(weights.shape, dtype=np.float32)
        folded.ravel()[places[:n]] = np.subtract(bits, mean, dtype=np.float32)
        spectra.append(scipy.fft.rfft2(folded))
    sums = scipy.fft.irfft2(spectra[0] * spectra[-1].conj(), weights.shape)
    if second is None:
        sums[0, 0] = 0
    scores = np.square(sums) * weights
    worst, bound = int(scores.argmax()), max(mean, 1 - mean) ** 4
    lags = n - 1 if second is None else 2 * n - 1
    lag = int((places == worst).argmax())
    lag = lag if lag < n else places.size - lag if second is None else lag - places.size
    share = sums.flat[worst] / (n - abs(lag)) / max(mean * (1 - mean), 1e-9)
    check_p_value(
        2 * lags * math.exp(-scores.flat[worst] / (2 * bound)),
        f"{what} to be independent at every lag",
        f"a correlation of {share:.2f} at lag {lag}",
    )


def no_repeated_run(pieces: Sequence[np.ndarray], what: str) -> None:
    """Test that 128 bits in a row, from the ends and the inside of each piece, occur only once."""
    pieces = [piece for piece in pieces if piece.size >= 192]
    if not pieces:
        return
    words = [np.packbits(bits[bits.size % 64 :]).view(">u8").astype(np.uint64) for bits in pieces]
    known = np.sort(np.concatenate([_digest(each[:-1], each[1:]) for each in words]))
    shifts = np.arange(64, dtype=np.uint64)
    chance = known.size * len(pieces) * _PROBES * 64 * (_LOPSIDED**128 + 2.0**-64)
    start = 0
    for bits, each in zip(pieces, words, strict=True):
        places = np.unique(np.linspace(0, each.size - 3, _PROBES).astype(int))[:, None]
        halves = (
            each[places + i] << shifts | each[places + i + 1] >> np.uint64(1) >> 63 - shifts
            for i in (0, 1)
        )
        probes = _digest(*halves)
        order = probes.argsort(axis=None)  # A search in order is several times as fast.
        following = np.empty(probes.shape, dtype=int)
        following.flat[order] = np.searchsorted(known, probes.flat[order])
        # A probe that is not shifted finds itself.
        following = (following + (shifts == 0)).clip(max=known.size - 1)
        found = (known[following] == probes) & ((shifts > 0) | (probes != known[-1]))
        if found.any():
            at = start + bits.size % 64 + 64 * int(places[found.any(axis=1)][0, 0])
            check_p_value(
                chance, f"{what} to repeat nowhere", f"the numbers near element {at} twice"
            )
        start += bits.size


def no_overlap(first: np.ndarray, second: np.ndarray, commonest: float, what: str) -> None:
    """Test that `second` does not open with the last few of `first`."""
    lengths = np.flatnonzero(first[::-1][:_SHORT] == second[0]) + 1
    shared = next((n for n in lengths[::-1] if np.array_equal(first[-n:], second[:n])), 0)
    seen = f"the last {shared} of one open the next"
    check_p_value(commonest**shared / (1 - commonest), f"{what} to share no numbers", seen)


def all_written(draws: Sequence[np.ndarray], commonest: float, what: str) -> None:
    """Test that no elements are the same in all of some independent draws.

    `commonest` bounds the probability of any one value.
    """
    fixed = np.logical_and.reduce([draw == draws[0] for draw in draws[1:]])
    moving = np.concatenate([[-1], np.flatnonzero(~fixed), [fixed.size]])
    runs, chance = np.diff(moving) - 1, commonest ** (len(draws) - 1)
    # A run at the end is the usual fault, and is judged without the other places' chances.
    for run, places in ((runs.size - 1, 1), (int(runs.argmax()), fixed.size)):
        check_p_value(
            places * chance ** int(runs[run]),
            f"each element of {what} to change with the seed",
            f"{runs[run]} that never do, from element {moving[run] + 1} of {fixed.size}",
        )


def no_twins(draws: Sequence[np.ndarray], commonest: float, what: str) -> None:
    """Test that no two elements equal each other in all of some independent draws."""
    elements = np.stack(draws, axis=1)
    twins = len(elements) - len({each.tobytes() for each in elements})
    chance = (len(elements) ** 2 / 2 * commonest ** len(draws)) ** twins
    seen = f"{twins} that copy another in all {len(draws)} draws"
    check_p_value(chance, f"each element of {what} to have a number of its own", seen)


@functools.lru_cache(16)
def _ring(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Lays a ring of at least 2n places over a matrix, whose transform is twice as fast as a row's.

    Its sides are coprime, so a shift of the ring is a shift of the matrix. Returns the flat index
    of each place, and for the lag at each element, 1 over the number of bits that overlap.
    """
    rows = scipy.fft.next_fast_len(n // 128 + 1)
    while rows % 2 == 0:
        rows = scipy.fft.next_fast_len(rows + 1)
    ring = np.arange(rows * 256)
    places, overlaps = ring % rows * 256 + ring % 256, n - np.minimum(ring, ring.size - ring)
    weights = np.zeros(ring.size, dtype=np.float32)
    weights[places[overlaps > 0]] = 1 / overlaps[overlaps > 0]
    return places, weights.reshape(rows, 256)


def _digest(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    mixed = (first ^ first >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed + second
