"""Numbers that real GPUs printed. They depend on neither the model nor the geometry."""

import pytest
import torch
from parameterized import parameterized

from rngcert_conformance import expect
from rngcert_conformance.backend import Backend

#: The leading values in pytorch/pytorch#47347, #143086 and #158398.
PUBLISHED = [
    ("rand", 0, [0.3990, 0.5167, 0.0249, 0.9401, 0.9459]),
    ("randn", 1, [-0.2963, 2.6764, -0.1408]),
    ("randn", 42, [0.1940, 2.1614, -0.1721]),
]


@pytest.mark.requirement("CUDA-01")
class TestPublished:
    @pytest.fixture(autouse=True)
    def _take_backend(self, backend: Backend) -> None:
        self.backend = backend

    @parameterized.expand(PUBLISHED)
    def test_published(self, function: str, seed: int, printed: list[float]) -> None:
        self.backend.manual_seed(seed)
        values = getattr(torch, function)(len(printed), device=self.backend.device)
        what = f"CUDA's {function} for seed {seed}"
        expect.same(values, torch.tensor(printed), what, tolerance=5.5e-5)
