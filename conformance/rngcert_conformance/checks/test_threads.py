"""Several threads on one generator."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
import torch

from rngcert_conformance import expect
from rngcert_conformance.backend import Backend
from rngcert_conformance.premises import SOURCES
from rngcert_conformance.samplers import SHAPE, rand

THREADS = 8


def race(function: Callable[[], Any], calls: int) -> list[Any]:
    """The results of `calls` calls from each thread, with threads switched as often as can be."""
    start = threading.Barrier(THREADS)

    def work(_: int) -> list[Any]:
        start.wait()
        return [function() for _ in range(calls)]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return [result for results in pool.map(work, range(THREADS)) for result in results]
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.requirement("GEN-12")
@pytest.mark.presumes("OP-02")
@pytest.mark.parametrize("source", SOURCES)
def test_threads_share_no_numbers(backend: Backend, source: str) -> None:
    backend.manual_seed(1)
    generator = backend.generator(1) if source == "explicit" else None
    serial = [rand(backend, generator) for _ in range(THREADS * 4)]
    backend.manual_seed(1)
    generator = backend.generator(1) if source == "explicit" else None
    raced = race(lambda: rand(backend, generator), 4)
    lost = sum(not any(torch.equal(draw, other) for other in raced) for draw in serial)
    expect.that(lost == 0, f"each of one thread's {len(serial)} draws", "some missing")


@pytest.mark.requirement("GEN-12")
@pytest.mark.presumes("GEN-04")
def test_threads_lose_no_advance(backend: Backend) -> None:
    raced, serial = backend.generator(1), backend.generator(1)
    race(lambda: torch.rand(SHAPE, device=backend.device, generator=raced).shape, 100)
    for _ in range(THREADS * 100):
        torch.rand(SHAPE, device=backend.device, generator=serial)
    expect.same(raced.get_state(), serial.get_state(), "the state that one thread reaches")
