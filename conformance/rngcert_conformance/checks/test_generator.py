"""The methods of `torch.Generator`."""

import pytest

from rngcert_conformance.backend import Backend
from rngcert_conformance.failure import Mismatch


@pytest.mark.requirement("GEN-01")
def test_new_generator(backend: Backend) -> None:
    seed = backend.generator().initial_seed()
    if seed != 67280421310721:
        raise Mismatch("seed 67280421310721", f"seed {seed}")
