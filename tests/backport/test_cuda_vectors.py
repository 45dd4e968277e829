"""Published outputs of real GPUs hold on XLA."""

from collections.abc import Iterator

import pytest
import torch
import torch_xla

import xla_philox  # noqa: F401

from .. import cuda_vectors

_STRIDES = "CUDA fills in memory order, and XLA tensors have no strides"
_OLD_DROPOUT = "recorded in 2019, before dropout chose a vector width"
LEFT_OUT = {
    "issue-25690-p100": _OLD_DROPOUT,
    "issue-25690-k80": _OLD_DROPOUT,
    "mojo-uniform_f32_transposed": _STRIDES,
    "mojo-uniform_f32_3d_permuted": _STRIDES,
    "mojo-randint_strided": _STRIDES,
    "mojo-bernoulli_tensor_both_transposed_f32_p": _STRIDES,
    "mojo-dropout_f32_transposed": _STRIDES,
    "mojo-dropout_f32_nondense": "gaps in the input make CUDA's width 1, and XLA tensors have none",
    "mojo-dropout_f32_offset": "a misaligned pointer makes CUDA's width 1, and XLA has no pointers",
}


@pytest.fixture
def default_generator() -> Iterator[torch.Generator]:
    xla = torch.get_device_module("xla")
    threads = xla.get_resident_threads()
    with torch.random.fork_rng(device_type="xla"):
        yield xla.default_generators[0]
    xla.set_resident_threads(threads)


@pytest.mark.parametrize("vector", cuda_vectors.parameters())
def test_vector(vector: cuda_vectors.Vector, default_generator: torch.Generator) -> None:
    if reason := LEFT_OUT.get(vector["id"]):
        pytest.skip(f"{vector['id']}: {reason}")
    if vector["threads"]:
        torch.get_device_module("xla").set_resident_threads(vector["threads"])
    default_generator.manual_seed(vector["seed"]).set_offset(vector["offset"])
    results = cuda_vectors.evaluate(vector, torch_xla.device())
    cuda_vectors.assert_holds(vector, results, default_generator.get_offset())
