"""Draws that CUDA splits among many kernels. XLA computes only the elements that are read."""

import numpy as np
import pytest
import torch
import torch_xla

import xla_philox  # noqa: F401
from rngcert_conformance import cuda_model


@pytest.mark.parametrize(
    ("n", "dtype"),
    [
        (2**30 + 1, "float32"),  # Only the second half is split again.
        (2**33 + 5, "float32"),
        (2**32 - 1, "float64"),
        (3**25, "bfloat16"),
    ],
)
def test_values_and_offset_are_the_models(n, dtype):
    generator, stream = torch.Generator("xla").manual_seed(3), cuda_model.Stream(3)
    draw = torch.rand(n, dtype=getattr(torch, dtype), device="xla", generator=generator)
    edge = n // 2 + (n - n // 2) // 2
    slices = [slice(0, n, n // 997), slice(edge - 2, edge + 2), slice(n - 2, n)]
    at = np.concatenate([np.arange(*where.indices(n)) for where in slices])
    expected = cuda_model.uniform(stream, n, dtype=dtype, at=at)
    assert generator.get_offset() == stream.offset
    seen = torch.cat([draw[where].cpu() for where in slices])
    np.testing.assert_array_equal(seen.double(), expected)


def test_the_graph_grows_with_the_logarithm_of_the_size():
    def lines(n):
        return torch_xla._XLAC._get_xla_tensors_hlo([torch.rand(n, device="xla")]).count("\n")

    assert lines(2**39) < 2 * lines(2**34)


def test_a_size_that_overflows_is_refused():
    generator = torch.Generator("xla")
    with pytest.raises(RuntimeError, match="overflow"):
        torch.rand(2**40, 2**40, device="xla", generator=generator)
    assert generator.get_offset() == 0
