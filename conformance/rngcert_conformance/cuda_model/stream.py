"""The generator's state, and which random words a launch hands to which element."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rngcert_conformance.cuda_model.arithmetic import itemsize
from rngcert_conformance.cuda_model.philox import philox4x32

H100_THREADS = 132 * 2048
THREADS_PER_BLOCK = 256

REJECTION_INCREMENTS = {"poisson": 20, "gamma": 12, "dirichlet": 12, "binomial": 44}
"""What the samplers that loop add to the offset, whatever the size."""

_MAX_INDEX = 2**31 - 1


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def check_threads(threads: int) -> None:
    if threads <= 0 or threads % THREADS_PER_BLOCK:
        raise ValueError(
            f"threads must be a positive multiple of {THREADS_PER_BLOCK}, got {threads}"
        )


@dataclass
class Stream:
    """A CUDA generator on a GPU with `threads` resident threads."""

    seed: int
    offset: int = 0
    threads: int = H100_THREADS

    def __post_init__(self) -> None:
        if not -(2**63) <= self.seed < 2**64:
            raise ValueError(f"seed must be in [-2**63, 2**64), got {self.seed}")
        if self.offset % 4 or not 0 <= self.offset < 2**64:
            raise ValueError(f"offset must be a multiple of 4 in [0, 2**64), got {self.offset}")
        check_threads(self.threads)
        self.seed %= 2**64

    def reserve(self, words: int) -> int:
        """Advance by `words`, rounded up to whole blocks, and return the offset before."""
        start = self.offset
        self.offset = (start + 4 * ceil_div(words, 4)) % 2**64
        return start

    def launch(self, n: int, lanes: int) -> tuple[int, int]:
        """Reserve for `n` > 0 elements at `lanes` to a block. Returns (offset, threads used)."""
        threads = min(self.threads, THREADS_PER_BLOCK * ceil_div(n, THREADS_PER_BLOCK))
        return self.reserve(4 * ceil_div(n, threads * lanes)), threads

    def blocks(self, offset: int, thread: ArrayLike, round_: ArrayLike = 0) -> np.ndarray:
        """The block that each thread gets on its `round_`-th call after `offset`."""
        return philox4x32(self.seed, np.asarray(round_, np.uint64) + np.uint64(offset // 4), thread)

    def draw(
        self, n: int, lanes: int, dtype: str | None, at: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw for a dense tensor: the block and the lane of every element, or of those `at`.

        `dtype` decides where a tensor is too large for one launch. None is for the kernels that
        never split.
        """
        index = np.arange(n) if at is None else np.asarray(at, np.int64)
        if np.any((index < 0) | (index >= n)):
            raise IndexError(f"indices must be in [0, {n})")
        blocks, lane = np.empty((len(index), 4), np.uint32), np.empty_like(index)
        if n == 0:
            return blocks, lane
        pieces = [(0, n)] if dtype is None else list(_pieces(0, n, itemsize(dtype)))
        if len(pieces) > 1:
            self.launch(n, lanes)  # CUDA reserves for the whole tensor before it splits.
        for start, size in pieces:
            offset, threads = self.launch(size, lanes)
            inside = (index >= start) & (index < start + size)
            turn, thread = np.divmod(index[inside] - start, threads)
            blocks[inside] = self.blocks(offset, thread, turn // lanes)
            lane[inside] = turn % lanes
        return blocks, lane


def fits_one_launch(last_element: int, element_size: int) -> bool:
    """Whether 32-bit indexing reaches the element at this position in memory."""
    return last_element * element_size < _MAX_INDEX


def _pieces(start: int, size: int, element_size: int) -> Iterator[tuple[int, int]]:
    if fits_one_launch(size - 1, element_size):
        yield start, size
    else:
        yield from _pieces(start, size // 2, element_size)
        yield from _pieces(start + size // 2, size - size // 2, element_size)
