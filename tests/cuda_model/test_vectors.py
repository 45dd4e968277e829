"""The model against every published GPU output."""

import pytest
import torch

from rngcert_conformance.cuda_model import H100_THREADS, Stream
from rngcert_conformance.cuda_model.emulation import emulate

from .. import cuda_vectors


@pytest.mark.parametrize("vector", cuda_vectors.parameters())
def test_vector(vector: cuda_vectors.Vector) -> None:
    stream = Stream(vector["seed"], vector["offset"], vector["threads"] or H100_THREADS)
    with emulate(stream, dropout_width=vector.get("dropout_width")):
        results = cuda_vectors.evaluate(vector, torch.device("cpu"))
    cuda_vectors.assert_holds(vector, results, stream.offset)
