"""What the checks know about a backend, and how they find its adapter."""

import contextlib
import functools
import importlib
import pkgutil
import platform
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple

import pytest
import torch
import torch.utils.checkpoint

from .failure import is_missing
from .spec import FEATURES, exemption

ENTRY_POINT_GROUP = "rngcert.backends"

_BUILT_IN = {
    "cpu": "rngcert_conformance.adapters.cpu:CpuBackend",
    "cuda": "rngcert_conformance.adapters.cuda:CudaBackend",
    "jax": "rngcert_conformance.adapters.torchax:TorchaxBackend",
    "mojo": "rngcert_conformance.adapters.mojo:MojoBackend",
    "tpu": "rngcert_conformance.adapters.torch_tpu:TorchTpuBackend",
    "vulkan": "rngcert_conformance.adapters.torchvulkan:TorchvulkanBackend",
    "xla": "rngcert_conformance.adapters.xla:XlaBackend",
}

#: A backend is loaded several times in a process, and a set-up function may not bear that.
_called: set[str] = set()


class Source(NamedTuple):
    """The arguments of `load` that make a backend, for example again in another process."""

    device: str
    imports: tuple[str, ...] = ()
    adapter: str | None = None
    features: tuple[str, ...] = ()

    def as_arguments(self) -> str:
        """The arguments as a script would write them."""
        rest = [self.adapter, self.features] if self.adapter or self.features else []
        return ", ".join(map(repr, [self.device, list(self.imports), *rest]))


class BackendError(Exception):
    """The backend could not be loaded. The message names the cause."""


class Backend:
    """A device that torch knows. An adapter overrides what its backend does differently."""

    features: frozenset[str] = frozenset({"complex", "device_module", "eager_kernels", "float64"})
    variant = "stock"

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)
        #: The arguments of `load` that make this backend again, in another process.
        self.origin = Source(device)

    @property
    def source(self) -> tuple[str, tuple[str, ...]]:
        """The device and the imports of `origin`."""
        return self.origin.device, self.origin.imports

    @functools.cached_property
    def kernels(self) -> str:
        """The device type whose kernels draw: `cpu` if the random ops fall back to the CPU's."""
        return self.device.type

    @property
    def module(self) -> Any:
        """The device module, such as `torch.cuda`."""
        return torch.get_device_module(self.device.type)

    def name(self) -> str:
        """What a report calls the hardware."""
        return self.device.type

    def runs_on_host(self) -> bool:
        """Whether the host's processor does the work, so that `rngcert bench` can use its time."""
        return self.device.type == "cpu"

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

    def known_fault(self, subject: str) -> str | None:
        """The fault in `subject` that the specification lists for `kernels`, if there is one."""
        version = tuple(map(int, re.findall(r"\d+", torch.__version__)[:2]))
        found = exemption(self.kernels, version, subject)
        return found.fault if found else None

    def exempt(self, subject: str) -> None:
        """End the running check if there is a known fault in `subject`."""
        if fault := self.known_fault(subject):
            pytest.skip(f"exempt: {fault}")

    def lacks(self, error: BaseException) -> bool:
        """Whether `error` says that the backend does not have an op at all."""
        return is_missing(error)

    def sync(self) -> None:
        """Run all pending work and wait for it."""
        if synchronize := getattr(getattr(torch, self.device.type, None), "synchronize", None):
            synchronize()

    def generator(self, seed: int | None = None) -> torch.Generator:
        """A new generator for the device, seeded unless `seed` is None."""
        generator = torch.Generator(self.device)
        return generator if seed is None else generator.manual_seed(seed)

    def default_generators(self) -> Sequence[torch.Generator]:
        """Feature `device_module`: each device's default generator, once the runtime is up."""
        if not hasattr(self.module, "default_generators"):
            raise AttributeError(
                f"torch.{self.device.type} has no default_generators, and the adapter supplies none"
            )
        return self.module.default_generators

    def manual_seed(self, seed: int) -> None:
        """Seed the default generator in the way that the backend documents."""
        torch.manual_seed(seed)

    def get_rng_state(self) -> Any:
        """The state of the default generator, in the way that the backend documents."""
        return self.module.get_rng_state(self.device)

    def set_rng_state(self, state: Any) -> None:
        """Restore what `get_rng_state` returned."""
        self.module.set_rng_state(state, self.device)

    def fork_rng(self) -> AbstractContextManager[Any]:
        """The backend's own `fork_rng`, if it has one."""
        return torch.random.fork_rng([self.device], device_type=self.device.type)

    def checkpoint(self, function: Callable[..., Any], *args: Any) -> Any:
        """The backend's own activation checkpointing, if it has one."""
        return torch.utils.checkpoint.checkpoint(function, *args, use_reentrant=False)

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Feature `compile`: `torch.compile`, with a compiler that keeps the device's stream."""
        return torch.compile(function, backend="aot_eager", dynamic=False)

    def compile_dynamic(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Feature `dynamic_shapes`: as `compile`, with sizes that are symbols."""
        return torch.compile(function, backend="aot_eager", dynamic=True)

    def checking_values(self) -> AbstractContextManager[Any]:
        """Feature `value_checks`: a block in which ops check the values of their tensors."""
        return contextlib.nullcontext()

    def is_started(self) -> bool:
        """Feature `lazy_init`: whether the runtime has started."""
        return self.module.is_initialized()

    def request_devices(self, count: int) -> None:
        """Ask a runtime that has not started for `count` devices, if it can simulate them."""

    def devices(self) -> list[torch.device]:
        """Feature `multi_device`: the devices that this process sees."""
        return [torch.device(self.device.type, i) for i in range(self.module.device_count())]

    @contextlib.contextmanager
    def isolated(self) -> Iterator[None]:
        """Surrounds each check, and undoes what it did to the default generators."""
        with contextlib.ExitStack() as undo:
            undo.callback(torch.set_rng_state, torch.get_rng_state())
            # A backend that cannot save its state fails the checks of that, not every check.
            with contextlib.suppress(AttributeError, RuntimeError):
                undo.callback(self.set_rng_state, self.get_rng_state())
            yield


class GraphBackend(Backend):
    """A backend that traces ops into graphs. Each method serves the feature that it names."""

    def eager(self) -> AbstractContextManager[Any]:
        """Feature `graphs`: a block in which each op runs at once."""
        raise NotImplementedError

    def step(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Feature `graphs`: `function`, traced and run as one graph on each call."""
        raise NotImplementedError

    def compile_count(self) -> int:
        """Feature `graphs`: how many graphs have been compiled so far."""
        raise NotImplementedError

    def run_count(self) -> int:
        """Feature `graphs`: how many graphs have been run so far."""
        raise NotImplementedError

    def graph_parameters(self, tensors: Sequence[torch.Tensor]) -> int:
        """Feature `graphs`: the number of parameters of the pending graph of `tensors`."""
        raise NotImplementedError

    def graph_size(self, tensors: Sequence[torch.Tensor]) -> int:
        """Feature `graphs`: the number of nodes in the pending graph of `tensors`."""
        raise NotImplementedError

    def scan(self, function: Callable[..., Any], carry: Any, inputs: Any) -> tuple[Any, Any]:
        """Feature `scan`: loop `function(carry, input) -> (carry, output)` over dimension 0."""
        raise NotImplementedError

    def accumulate_gradients(
        self, loss: Callable[..., torch.Tensor], batches: torch.Tensor, model: torch.nn.Module
    ) -> torch.Tensor:
        """Feature `gradient_accumulation`: backpropagate and return the mean `loss(batch)`."""
        raise NotImplementedError

    def launch(self, worker: Callable[[int], Any]) -> list[Any]:
        """Feature `launch`: the result of `worker(rank)` for each device, in rank order."""
        raise NotImplementedError

    def start_sharding(self) -> int:
        """Feature `sharding`: start the runtime in sharded mode; returns the number of shards."""
        raise NotImplementedError

    def shard(self, tensor: torch.Tensor, dim: int) -> torch.Tensor:
        """Feature `sharding`: `tensor`, split along `dim` over all devices."""
        raise NotImplementedError

    def device_program(self, tensor: torch.Tensor) -> list[tuple[str, int]]:
        """Feature `sharding`: the opcode and output size of what one device runs for `tensor`.

        Opcodes are those of HLO, and sizes count elements.
        """
        raise NotImplementedError


def load(
    device: str,
    imports: Sequence[str] = (),
    adapter: str | None = None,
    features: Sequence[str] = (),
) -> Backend:
    """Import `imports`, then make the adapter for `device`, without starting its runtime.

    An import of the form `module:function` also calls that function. `adapter`, as `module:class`,
    replaces the device's own, and `features` are claimed on top of the adapter's.
    """
    if unknown := sorted(set(features) - FEATURES.keys()):
        raise BackendError(f"no feature {unknown[0]!r}; the features are {', '.join(FEATURES)}")
    for target in imports:
        _set_up(target)
    name = device.partition(":")[0]
    try:
        kind = _adapter(name, adapter)
        if kind is Backend and not _is_known(name):
            raise BackendError(f"torch knows no device {device!r}.\n{advice()}")
        backend = kind(device)
    except (AttributeError, ImportError, RuntimeError) as error:
        message = f"cannot load the backend for device {device!r}: {error}{_path_hint(error)}"
        raise BackendError(message) from error
    if features:
        backend.features = frozenset({*backend.features, *features})
    backend.origin = Source(device, tuple(imports), adapter, tuple(features))
    return backend


def advice() -> str:
    """What to try for a device that cannot be used."""
    names = sorted({*_BUILT_IN, *entry_points(group=ENTRY_POINT_GROUP).names})
    return (
        "If a package adds the device, try --import MODULE, or --import MODULE:FUNCTION to call "
        "its set-up function too. For an adapter of your own, try --adapter MODULE:CLASS. "
        f"The devices with an installed adapter are {', '.join(names)}."
    )


def _set_up(target: str) -> None:
    module, has_function, function = target.partition(":")
    try:
        importlib.import_module(module)
    except Exception as error:
        raise BackendError(f"cannot import {module}: {error}{_path_hint(error)}") from error
    if has_function and target not in _called:
        try:
            pkgutil.resolve_name(target)()
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise BackendError(f"cannot call {function}() of {module}: {cause}") from error
        _called.add(target)


def _path_hint(error: Exception) -> str:
    absent = isinstance(error, ModuleNotFoundError)
    return "; install it, or put its folder on PYTHONPATH" if absent else ""


def _is_known(name: str) -> bool:
    try:
        torch.device(name)
    except RuntimeError:
        return False
    return True


def _adapter(name: str, target: str | None = None) -> type[Backend]:
    if target is None:
        installed = {entry.value for entry in entry_points(group=ENTRY_POINT_GROUP, name=name)}
        if len(installed) > 1:
            raise BackendError(f"several adapters claim device {name!r}: {sorted(installed)}")
        target = installed.pop() if installed else _BUILT_IN.get(name)
    elif not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", target):
        raise BackendError(f"name the adapter as MODULE:CLASS, not as {target!r}")
    if target is None:
        return Backend
    adapter = EntryPoint(name, target, ENTRY_POINT_GROUP).load()
    if not (isinstance(adapter, type) and issubclass(adapter, Backend)):
        raise BackendError(f"the adapter {target} for device {name!r} is not a Backend subclass")
    return adapter
