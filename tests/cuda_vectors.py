"""Published outputs of real GPUs, read from ../shared/cuda-vectors.json beside the repository."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import torch

from rngcert_conformance.cuda_model.tensors import digest, read

Vector = dict[str, Any]

PATH = Path(__file__).resolve().parents[2] / "shared" / "cuda-vectors.json"


def parameters() -> list[Any]:
    """One pytest parameter for each vector, or a single skipped one where the file is absent."""
    if not PATH.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{PATH} is absent"), id="absent")]
    vectors = json.loads(PATH.read_text(encoding="utf-8"))["vectors"]
    return [pytest.param(vector, id=vector["id"]) for vector in vectors]


def evaluate(vector: Vector, device: torch.device) -> list[torch.Tensor]:
    result = eval(vector["call"], {"torch": torch, "d": device})
    return [tensor.cpu() for tensor in (result if isinstance(result, tuple) else [result])]


def assert_holds(vector: Vector, results: Sequence[torch.Tensor], offset: int) -> None:
    """Compare as closely as the vector's `match` field says."""
    exact = vector["match"] == "bit-exact"
    assert "values" in vector or (exact and "sha256" in vector), "nothing to compare"
    if "values" in vector:
        seen = read(results[0])[vector.get("indices", slice(len(vector["values"])))]
        np.testing.assert_allclose(
            seen.astype(np.float64), vector["values"], vector.get("rtol", 0), vector["atol"]
        )
    if exact and "sha256" in vector:
        assert digest(results) == vector["sha256"]
    if "offset_after" in vector:
        assert offset == vector["offset_after"]
