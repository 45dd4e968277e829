"""`DataLoader`, which draws seeds and orders, and seeds the workers that it forks."""

import pytest
import torch
from torch.utils.data import DataLoader, Dataset

from rngcert_conformance import expect, premises
from rngcert_conformance.backend import Backend
from rngcert_conformance.samplers import rand

SIZE = 32


class Noise(Dataset[int]):
    """Draws on the CPU, as data augmentation does."""

    def __len__(self) -> int:
        return 4

    def __getitem__(self, index: int) -> int:
        return int(torch.randint(2**62, ()))


def two_epochs(generator: torch.Generator | None) -> list[list[int]]:
    loader: DataLoader[int] = DataLoader(
        range(SIZE),  # type: ignore[arg-type]
        batch_size=None,
        shuffle=True,
        generator=generator,
    )
    return [list(loader), list(loader)]


@pytest.mark.requirement("SEED-16")
@pytest.mark.parametrize("source", ["default", "explicit"])
def test_shuffle_under_default_device(backend: Backend, source: str) -> None:
    if source == "default" and backend.device.type != "cpu":
        backend.require("cpu_generator")  # The loader then makes one.
    if source == "explicit":
        premises.confirm(backend, ["GEN-04"])
    runs = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        backend.manual_seed(seed)
        generator = backend.generator(seed) if source == "explicit" else None
        with backend.device:
            runs.append(two_epochs(generator))
    expect.same(sorted(runs[0][0]), list(range(SIZE)), "each item once, when sorted")
    expect.same(runs[1], runs[0], "the same orders after the same seed")
    expect.different(runs[0][1], runs[0][0], "another order in the next epoch")
    expect.different(runs[2], runs[0], "other orders after another seed")


@pytest.mark.requirement("SEED-17")
@pytest.mark.presumes("OP-02")
def test_forked_workers(backend: Backend) -> None:
    backend.manual_seed(1)
    numbers, runs = [rand(backend), rand(backend)], []
    for _ in range(2):
        backend.manual_seed(1)
        rand(backend)
        loader = DataLoader(
            Noise(),
            batch_size=None,
            num_workers=2,
            multiprocessing_context="fork",
            timeout=120,
            generator=torch.Generator().manual_seed(2),
        )
        runs.append(list(loader))
        expect.same(rand(backend), numbers[1], "the device's stream to go on where it was")
    expect.same(len(set(runs[0])), 4, "the number of different draws in two workers")
    expect.same(runs[1], runs[0], "the same draws after the same seed")
