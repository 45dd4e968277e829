"""Rounding and fused multiply-add, against torch and exact fractions."""

import ctypes
from fractions import Fraction

import numpy as np
import pytest
import torch

from rngcert_conformance.cuda_model.arithmetic import cast, fma
from rngcert_conformance.cuda_model.tensors import read


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_cast_rounds_as_torch_does(dtype: str) -> None:
    bits = np.random.default_rng(0).integers(2**32, size=50_000, dtype=np.uint32)
    ties = bits & np.uint32(0xFFFF0000) | np.uint32(0x8000)
    values = np.concatenate([bits, ties]).view(np.float32)
    expected = read(torch.from_numpy(values).to(getattr(torch, dtype)))
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(cast(values, dtype), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fma_gives_the_nearest_value(dtype: type[np.floating]) -> None:
    rng = np.random.default_rng(0)
    a, b, c = (rng.normal(size=(3, 2000)) * 2.0 ** rng.integers(-20, 20, (3, 2000))).astype(dtype)
    c[::2] = -(a * b)[::2]
    for x, y, z, result in zip(a, b, c, fma(a, b, c), strict=True):
        exact = Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z))
        neighbours = [np.nextafter(result, dtype(end)) for end in (-np.inf, np.inf)]
        errors = [abs(Fraction(float(value)) - exact) for value in (result, *neighbours)]
        assert errors[0] == min(errors)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fma_does_not_round_twice(dtype: type[np.floating]) -> None:
    # The sum falls just short of a tie. Rounded to the tie first, it would go up to even.
    eps = float(np.finfo(dtype).eps)
    assert fma(np.array([1 + eps], dtype), (1 - eps) * eps / 2, 1 + eps)[0] == 1 + eps


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fma_is_the_c_librarys_at_the_ends_of_the_range(dtype: type[np.floating]) -> None:
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    ends = np.array([info.max, np.sqrt(info.max), 2, np.sqrt(info.tiny), info.tiny * 64], dtype)
    near = np.outer(ends, rng.uniform(0.1, 1, 3).astype(dtype)).ravel()
    sizes = np.array([*ends, *near, 0, info.smallest_subnormal, np.inf, np.nan], dtype)
    a, b, c = (each.ravel() for each in np.meshgrid(*[np.concatenate([sizes, -sizes])] * 3))
    theirs = getattr(ctypes.CDLL("libm.so.6"), "fmaf" if dtype is np.float32 else "fma")
    theirs.restype = np.ctypeslib.as_ctypes_type(dtype)
    theirs.argtypes = [theirs.restype] * 3
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(fma(a, b, c), list(map(theirs, a, b, c)))
