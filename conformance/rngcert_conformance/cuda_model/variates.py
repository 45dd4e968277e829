"""From random words to bits, unit uniforms and standard normals, as cuRAND converts them."""

import numpy as np
from numpy.typing import ArrayLike

from rngcert_conformance.cuda_model.arithmetic import fma
from rngcert_conformance.cuda_model.stream import Stream


def word_to_unit(words: np.ndarray) -> np.ndarray:
    """A float32 in (0, 1] from each word."""
    return words.astype(np.float32) * np.float32(2.0**-32) + np.float32(2.0**-33)


def pair_to_unit(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A float64 in (0, 1] from each pair of words."""
    bits = first.astype(np.uint64) ^ (second.astype(np.uint64) << np.uint64(21))
    return bits.astype(np.float64) * 2.0**-53 + 2.0**-54


def pick(blocks: np.ndarray, word: np.ndarray) -> np.ndarray:
    """One word from each block."""
    return blocks[np.arange(len(blocks)), word]


def random_bits(
    stream: Stream, n: int, dtype: str, wide: bool, at: ArrayLike | None = None
) -> np.ndarray:
    """A uint64 for each element, with 64 random bits if `wide` and otherwise 32."""
    blocks, lane = stream.draw(n, 2 if wide else 4, dtype, at)
    blocks = blocks.astype(np.uint64)
    if wide:
        return pick(blocks, 2 * lane) << np.uint64(32) | pick(blocks, 2 * lane + 1)
    return pick(blocks, lane)


def unit_uniform(
    stream: Stream, n: int, dtype: str, at: ArrayLike | None = None, *, splits: bool = True
) -> np.ndarray:
    """Uniforms in (0, 1], in the working type of `dtype`."""
    wide = dtype == "float64"
    blocks, lane = stream.draw(n, 2 if wide else 4, dtype if splits else None, at)
    if wide:
        return pair_to_unit(pick(blocks, 2 * lane), pick(blocks, 2 * lane + 1))
    return word_to_unit(pick(blocks, lane))


def standard_normal(stream: Stream, n: int, dtype: str, at: ArrayLike | None = None) -> np.ndarray:
    """Box-Muller normals in the working type of `dtype`: sine on even lanes, cosine on odd."""
    wide = dtype == "float64"
    blocks, lane = stream.draw(n, 2 if wide else 4, dtype, at)
    if wide:
        radius = np.sqrt(-2 * np.log(pair_to_unit(blocks[:, 0], blocks[:, 1])))
        angle = 2 * np.pi * pair_to_unit(blocks[:, 2], blocks[:, 3])
    else:
        radius, angle = polar(pick(blocks, lane & 2), pick(blocks, lane | 1))
    return radius * np.where(lane & 1, evaluate(np.cos, angle), evaluate(np.sin, angle))


def polar(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The float32 radius and angle that Box-Muller makes of each pair of words."""
    step = np.float32(2 * np.pi * 2.0**-32)
    radius = np.sqrt(-2 * evaluate(np.log, word_to_unit(first)))
    return radius, fma(second.astype(np.float32), step, step / 2)


def evaluate(function: np.ufunc, values: ArrayLike) -> np.ndarray:
    """`function` in float64, rounded back, so float32 results do not vary with the host's SIMD."""
    values = np.asarray(values)
    return function(values.astype(np.float64)).astype(values.dtype)
