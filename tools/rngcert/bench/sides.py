"""Each side of a comparison is a process, since an import cannot be undone."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from rngcert.bench.catalog import Sizes, Unsupported
from rngcert.errors import CommandError

JAX = "jax"

T = TypeVar("T")

_workloads: Any = None  # In a side's own process.


def _set_variables(environment: Mapping[str, str | None]) -> None:
    for name, value in environment.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _load(
    device: str, imports: Sequence[str], path: str | None, sizes: Sizes, adapter: str | None
) -> str:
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

    backend = load(device, imports, adapter)
    _workloads = Workloads(backend, sizes)
    return backend.variant


def _measure(name: str) -> float | None:
    return getattr(_workloads, name)() if hasattr(_workloads, name) else None


def _on_host() -> bool:
    return _workloads.on_host


class Side:
    def __init__(
        self,
        device: str,
        imports: Sequence[str],
        path: str | None,
        sizes: Sizes,
        environment: Mapping[str, str | None] | None = None,
        adapter: str | None = None,
    ) -> None:
        """`environment` has variables for this side alone. None unsets one."""
        context = multiprocessing.get_context("spawn")
        self._process = ProcessPoolExecutor(1, context, _set_variables, (environment or {},))
        self._loading = self._process.submit(_load, device, imports, path, sizes, adapter)
        self._device = device

    @property
    def name(self) -> str:
        try:
            return self._loading.result()
        except Exception as error:
            raise CommandError(f"cannot load {self._device}: {error}") from error

    @property
    def on_host(self) -> bool:
        """False for an accelerator."""
        return bool(self.name and self.call("finding the device", _on_host))

    def call(self, workload: str, function: Callable[..., T], *args: Any) -> T | None:
        """The function's result in this side's process, or None if the side cannot run it."""
        try:
            return self._process.submit(function, *args).result()
        except Unsupported:
            return None
        except Exception as error:
            raise CommandError(f"{workload} failed on {self.name}: {error}") from error

    def measure(self, workload: str) -> float | None:
        """One sample, or None if this side cannot run the workload."""
        return self.call(workload, _measure, workload)

    def close(self) -> None:
        self._process.shutdown(cancel_futures=True)
