"""Rounding and fused multiply-add, against torch and exact fractions."""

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
