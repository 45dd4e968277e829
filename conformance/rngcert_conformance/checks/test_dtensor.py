"""DTensor, which gives each shard its part of the stream by editing the offset in the state."""

import importlib
from typing import Any
from unittest import mock

import pytest
import torch

from rngcert_conformance import expect
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import ones, rand


def as_rank(backend: Backend, rank: int, placement: str) -> list[torch.Tensor]:
    """The local part of two draws on one of two ranks, and the numbers that follow.

    The process group is torch's fake one, which sends nothing, so one process can play each rank.
    """
    tensor: Any = importlib.import_module("torch.distributed.tensor")
    store = importlib.import_module("torch.testing._internal.distributed.fake_pg").FakeStore()
    torch.distributed.init_process_group("fake", rank=rank, world_size=2, store=store)
    try:
        with mock.patch("torch.distributed.tensor._random._rng_tracker", None):
            mesh = tensor.DeviceMesh(backend.device.type, [0, 1])
            placements = [tensor.Shard(0) if placement == "shard" else tensor.Replicate()]
            backend.manual_seed(1)
            parts = [tensor.DTensor.from_local(ones(backend), mesh, placements) for _ in range(2)]
            return [*(part.uniform_().to_local().cpu() for part in parts), rand(backend)]
    finally:
        torch.distributed.destroy_process_group()


@pytest.mark.requirement("PHX-11")
@pytest.mark.parametrize("placement", ["shard", "replicate"])
def test_dtensor(backend: Backend, placement: str) -> None:
    rand(backend)  # DTensor picks a device by the rank, unless the runtime has started.
    first, second = (as_rank(backend, rank, placement) for rank in range(2))
    expect.same(second[2], first[2], "the same numbers on both ranks afterwards")
    if placement == "replicate":
        expect.same(second, first, "the same numbers in both replicas")
    draws = first + (second[:2] if placement == "shard" else [])
    expect.same(len(torch.stack(draws).unique(dim=0)), len(draws), "the number of different draws")
