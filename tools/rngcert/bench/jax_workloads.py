"""JAX's fastest way to make the same amount of numbers, on its default device."""

import functools
from collections.abc import Callable
from typing import Any

import jax

from rngcert.bench.catalog import Sizes
from rngcert.bench.clock import processor_time, wall_time

_GENERATORS = ("threefry2x32", "rbg", "unsafe_rbg", "philox4x32", "philox2x32", "threefry4x32")


class JaxWorkloads:
    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        self._fastest: dict[Any, Callable[[], Any]] = {}
        self.on_host = jax.default_backend() == "cpu"
        self._clock = processor_time if self.on_host else wall_time

    def _time(self, sampler: Callable[..., Any]) -> float:
        if sampler not in self._fastest:
            draw = jax.jit(functools.partial(sampler, shape=(self._sizes.large,)))
            runs = []
            for name in _GENERATORS:
                try:
                    key = jax.random.key(0, impl=name)
                except ValueError:  # Not in this release.
                    continue
                runs.append(functools.partial(lambda key: draw(key).block_until_ready(), key))
                runs[-1]()  # Compiles.
            self._fastest[sampler] = min(
                runs, key=lambda run: min(self._clock(run) for _ in range(2))
            )
        return self._clock(self._fastest[sampler])

    def rand(self) -> float:
        return self._time(jax.random.uniform)

    def randn(self) -> float:
        return self._time(jax.random.normal)
