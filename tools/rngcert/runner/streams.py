"""Digests of draws from fixed seeds, which show that a release changed its numbers.

A name is a promise: a baseline holds digests by name, so a different draw needs a new name.
That includes a change to the `values` of an op in the table.
"""

import functools
import hashlib
from collections.abc import Callable

import numpy as np
import pytest
import torch

from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import rand
from rngcert_conformance.table import CELLS, MEDIUM, Cell
from rngcert_conformance.table.readers import as_numpy

SEED = 0x5EED_0123_4567
SIZE = 1031
#: Odd, and more than any GPU has threads for four elements each.
LARGE = 1_100_003


def _weights(backend: Backend) -> torch.Tensor:
    return torch.ones(SIZE, device=backend.device)


def _of_cell(cell: Cell, backend: Backend) -> torch.Tensor:
    """In a shape that the checks use too, so that it costs no compile."""
    return torch.from_numpy(cell.require(backend).draw(backend, MEDIUM))


STREAMS: dict[str, Callable[[Backend], torch.Tensor]] = {
    "rand": lambda b: torch.rand(SIZE, device=b.device),
    "rand-bfloat16": lambda b: torch.rand(SIZE, device=b.device, dtype=torch.bfloat16),
    "rand-generator": lambda b: torch.rand(SIZE, device=b.device, generator=b.generator(SEED)),
    "randn": lambda b: torch.randn(SIZE, device=b.device),
    "randint": lambda b: torch.randint(1_000_003, (SIZE,), device=b.device),
    "randperm": lambda b: torch.randperm(SIZE, device=b.device),
    "bernoulli": lambda b: _weights(b).bernoulli_(0.3),
    "exponential": lambda b: _weights(b).exponential_(),
    "multinomial": lambda b: torch.multinomial(_weights(b), 64, replacement=True),
    "dropout": lambda b: torch.nn.functional.dropout(_weights(b), 0.3) != 0,
    "rand-large": lambda b: torch.rand(LARGE, device=b.device),
    "randn-bfloat16-large": lambda b: torch.randn(LARGE, device=b.device, dtype=torch.bfloat16),
    "dropout-bfloat16-large": lambda b: torch.nn.functional.dropout(
        torch.ones(LARGE, dtype=torch.bfloat16).to(b.device), 0.3
    ),
    **{f"table/{name}": functools.partial(_of_cell, cell) for name, cell in CELLS.items()},
}


def digest(backend: Backend, name: str) -> str | None:
    """None if the draw fails or does not repeat. The checks say why."""
    try:
        with backend.isolated():
            first, second = _numbers(backend, name), _numbers(backend, name)
    except (Exception, pytest.skip.Exception):
        return None
    return hashlib.sha256(first).hexdigest()[:16] if first == second else None


def _numbers(backend: Backend, name: str) -> bytes:
    backend.sync()
    backend.manual_seed(SEED)
    # The second draw shows how far the first one moved the state.
    draw = STREAMS[name]
    draws = [draw(backend), rand(backend).flatten() if name.startswith("table/") else draw(backend)]
    backend.sync()
    return np.concatenate([as_numpy(draw) for draw in draws], dtype="<f8").tobytes()
