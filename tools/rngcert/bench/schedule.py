"""The order in which the sides of a comparison are measured."""

import contextlib
import sys
from collections.abc import Callable, Sequence

from rngcert.bench.catalog import Sizes, Workload
from rngcert.bench.results import Row
from rngcert.bench.sides import Side


def measure(
    openers: Sequence[Callable[[], Side]], workloads: Sequence[Workload], sizes: Sizes, rounds: int
) -> tuple[bool, list[str], list[Row]]:
    """Whether the first side runs on the host, the names of the sides, and their samples.

    On the host the sides take turns, so that a change in load reaches them alike. An accelerator
    may serve only one process, so there each side ends before the next starts. A side on
    another kind of hardware, such as a JAX that sees only the CPU, is left out.
    """
    names: list[str] = []
    samples: list[list[list[float]]] = [[] for _ in workloads]

    def take_turns(sides: Sequence[Side]) -> None:
        for workload, row in zip(workloads, samples, strict=True):
            if sides:
                print(f"Measuring {workload.label(sizes)} ...", file=sys.stderr, flush=True)
                row += _sample(workload, sides, rounds, first=not names)
        names.extend(side.name for side in sides)

    with contextlib.ExitStack() as running:

        def start(group: Sequence[Callable[[], Side]]) -> list[Side]:
            return [running.enter_context(contextlib.closing(opener())) for opener in group]

        sides = start(openers[:1])
        on_host = sides[0].on_host
        if on_host:
            sides += start(openers[1:])
            take_turns([side for side in sides if side.on_host])
        else:
            take_turns(sides)
            for opener in openers[1:]:
                running.close()
                take_turns([side for side in start([opener]) if not side.on_host])
    rows = [Row(each, each.label(sizes), row) for each, row in zip(workloads, samples, strict=True)]
    return on_host, names, rows


def _sample(
    workload: Workload, sides: Sequence[Side], rounds: int, first: bool
) -> list[list[float]]:
    samples: list[list[float]] = [[] for _ in sides]
    # A workload that is compared with another one is measured on the first side alone.
    measured = sides[: int(first)] if workload.versus else sides
    for _ in range(min(rounds, workload.max_rounds or rounds)):
        for side, own in zip(measured, samples, strict=False):
            if (sample := side.measure(workload.name)) is not None:
                own.append(sample)
    return samples
