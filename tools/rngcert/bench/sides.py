"""Each side of a comparison is a process, since an import cannot be undone."""

import multiprocessing
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from rngcert.bench.catalog import Sizes, Unsupported
from rngcert.errors import CommandError

JAX = "jax"

_workloads: Any = None  # In a side's own process.


def _load(device: str, imports: Sequence[str], path: str | None, sizes: Sizes) -> str:
    global _workloads
    if path is not None:
        sys.path.insert(0, path)
    if device == JAX:
        import jax

        from rngcert.bench.jax_workloads import JaxWorkloads

        _workloads = JaxWorkloads(sizes)
        return f"JAX {jax.__version__}"

    from rngcert.bench.workloads import Workloads
    from rngcert_conformance.backend import load

    backend = load(device, imports)
    _workloads = Workloads(backend, sizes)
    return backend.variant


def _measure(name: str) -> float | None:
    try:
        return getattr(_workloads, name)() if hasattr(_workloads, name) else None
    except Unsupported:
        return None


class Side:
    def __init__(self, device: str, imports: Sequence[str], path: str | None, sizes: Sizes) -> None:
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._loading = self._process.submit(_load, device, imports, path, sizes)
        self._device = device

    @property
    def name(self) -> str:
        try:
            return self._loading.result()
        except Exception as error:
            raise CommandError(f"cannot load {self._device}: {error}") from error

    def measure(self, workload: str) -> float | None:
        """One sample, or None if this side cannot run the workload."""
        try:
            return self._process.submit(_measure, workload).result()
        except Exception as error:
            raise CommandError(f"{workload} failed on {self.name}: {error}") from error

    def close(self) -> None:
        self._process.shutdown(cancel_futures=True)
