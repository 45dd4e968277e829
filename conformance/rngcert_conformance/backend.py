"""What the checks know about a backend, and how they find its adapter."""

import contextlib
import importlib
import platform
from collections.abc import Iterator, Sequence
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pytest
import torch

ENTRY_POINT_GROUP = "rngcert.backends"

_BUILT_IN = {
    "cpu": "rngcert_conformance.adapters.cpu:CpuBackend",
    "cuda": "rngcert_conformance.adapters.cuda:CudaBackend",
    "xla": "rngcert_conformance.adapters.xla:XlaBackend",
}


class BackendError(Exception):
    """The backend could not be loaded. The message names the cause."""


class Backend:
    """A device that torch knows. An adapter overrides what its backend does differently."""

    features: frozenset[str] = frozenset({"complex", "device_module", "float64"})
    variant = "stock"

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)
        #: The arguments of `load` that make this backend again, in another process.
        self.source: tuple[str, tuple[str, ...]] = (device, ())

    @property
    def module(self) -> Any:
        """The device module, such as `torch.cuda`."""
        return torch.get_device_module(self.device.type)

    def name(self) -> str:
        """What a report calls the hardware."""
        return self.device.type

    def versions(self) -> dict[str, str]:
        """The version of each package that decides the results."""
        return {"python": platform.python_version(), "torch": str(torch.__version__)}

    def describe(self) -> dict[str, Any]:
        """What a report says was tested."""
        return {
            "device": str(self.device),
            "name": self.name(),
            "variant": self.variant,
            "versions": self.versions(),
            "features": sorted(self.features),
        }

    def require(self, *features: str) -> None:
        """Skip the running check unless the backend claims all of `features`."""
        if missing := sorted(set(features) - self.features):
            pytest.skip(f"unsupported: {', '.join(missing)}")

    def sync(self) -> None:
        """Run all pending work and wait for it."""
        if synchronize := getattr(getattr(torch, self.device.type, None), "synchronize", None):
            synchronize()

    def generator(self, seed: int | None = None) -> torch.Generator:
        """A new generator for the device, seeded unless `seed` is None."""
        generator = torch.Generator(self.device)
        return generator if seed is None else generator.manual_seed(seed)

    def manual_seed(self, seed: int) -> None:
        """Seed the default generator in the way that the backend documents."""
        torch.manual_seed(seed)

    def get_rng_state(self) -> Any:
        """The state of the default generator, in the way that the backend documents."""
        return self.module.get_rng_state(self.device)

    def set_rng_state(self, state: Any) -> None:
        """Restore what `get_rng_state` returned."""
        self.module.set_rng_state(state, self.device)

    @contextlib.contextmanager
    def isolated(self) -> Iterator[None]:
        """Surrounds each check, and undoes what it did to the default generators."""
        with contextlib.ExitStack() as undo:
            undo.callback(torch.set_rng_state, torch.get_rng_state())
            # A backend that cannot save its state fails the checks of that, not every check.
            with contextlib.suppress(AttributeError, RuntimeError):
                undo.callback(self.set_rng_state, self.get_rng_state())
            yield


def load(device: str, imports: Sequence[str] = ()) -> Backend:
    """Import `imports`, then make the adapter for `device`, without starting its runtime."""
    for module in imports:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise BackendError(f"cannot import {module}: {error}") from error
    try:
        backend = _adapter(device.partition(":")[0])(device)
    except (ImportError, RuntimeError) as error:
        raise BackendError(f"cannot load the backend for device {device!r}: {error}") from error
    backend.source = (device, tuple(imports))
    return backend


def _adapter(name: str) -> type[Backend]:
    installed = {entry.value for entry in entry_points(group=ENTRY_POINT_GROUP, name=name)}
    if len(installed) > 1:
        raise BackendError(f"several adapters claim device {name!r}: {sorted(installed)}")
    target = installed.pop() if installed else _BUILT_IN.get(name)
    if target is None:
        return Backend
    adapter = EntryPoint(name, target, ENTRY_POINT_GROUP).load()
    if not (isinstance(adapter, type) and issubclass(adapter, Backend)):
        raise BackendError(f"the adapter {target} for device {name!r} is not a Backend subclass")
    return adapter
