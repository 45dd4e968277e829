"""Puts the recorder between a program and everything that draws, seeds or restores.

Random ops get a kernel in the dispatcher. A dispatch mode would be called for every op, which
takes longer than XLA's own tracing allows for; it would see one thread; and torch computes some
gradients differently under a mode.
"""

import contextlib
import ctypes
import functools
import gc
import os
import warnings
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import torch

from rngcert.tracing.recording import ranks
from rngcert.tracing.recording.calls import Call
from rngcert.tracing.recording.imports import when_imported
from rngcert.tracing.recording.recorder import Recorder, Work
from rngcert.tracing.recording.sources import XLA_PACKAGES
from rngcert.tracing.recording.writer import Writer

Function = Callable[..., Any]
#: The keys that are left for a call, the name of the first, and whether a tensor is CUDA's.
Route = tuple[Any, str, bool]

METHODS = ("manual_seed", "seed", "set_state", "set_offset", "graphsafe_set_state")
#: What changes XLA's generators with neither an op nor a method, and its name in a trace.
XLA_SETTERS = {
    "_XLAC:_xla_set_rng_seed": "set_rng_state",
    "{}.rng_native:load_state": "set_rng_state",
    "{}.rng_native:seed_default_generators": "manual_seed_all",
    "{}.rng_native:Fork.restore": "fork_rng",
}
XLA_SPANS = {
    "torch_xla._dynamo.dynamo_bridge:GraphInputMatcher.__call__": "compiled function",
    "{}.rng_native:upload_state": "compiled function",
    "{}.rng.loops:_reserve": "loop",
    "{}.rng.while_loop:_run": "loop",
    "{}.rng_native:reserve_rows": "batched draw",
    **{f"{{}}.rng_native:{x}_rows": "batched draw" for x in ("uniform", "normal", "exponential")},
}

# The last key that every call passes, on any device.
_KEY = "BackendSelect"
_BELOW = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)
_has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key

_recorder: Recorder | None = None
_routes: dict[tuple[int, torch.device | None], Route] = {}


@contextlib.contextmanager
def recording(writer: Writer, values: bool) -> Iterator[None]:
    global _recorder
    _wrap_once()
    with _kernels(), _methods():
        recorder = _recorder = Recorder(writer, values)
        try:
            yield
        finally:
            _recorder = None
            recorder.finish()


@contextlib.contextmanager
def _kernels() -> Iterator[None]:
    with torch.library._scoped_library("aten", "IMPL") as library:
        with _overriding():
            for op in _random_ops():
                kernel = torch.compiler.disable(functools.partial(_kernel, op))
                # `library.impl` allows one kernel for a key, and `rngcert.portable` has some too.
                library.m.impl(op.name(), _KEY, kernel, True)
        yield


@contextlib.contextmanager
def _overriding() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously")
        yield


@functools.cache
def _random_ops() -> list[Any]:
    """Those that are only made of other ops, or take names of dimensions, are seen in parts."""
    found = []
    for name in torch._C._dispatch_get_all_op_names():
        packet, _, overload = name.removeprefix("aten::").partition(".")
        if name.startswith("aten::") and "names" not in overload:
            op = getattr(getattr(torch.ops.aten, packet), overload or "default")
            is_random = torch.Tag.nondeterministic_seeded in op.tags
            if is_random and not _has_kernel(name, "CompositeImplicitAutograd"):
                found.append(op)
    return found


def _kernel(op: Any, keys: Any, *args: Any, **kwargs: Any) -> Any:
    device = kwargs.get("device")
    if (route := _routes.get(known := (keys.raw_repr(), device))) is None:
        route = _routes[known] = _route(keys, device)
    below, backend, is_cuda = route
    if backend == "Meta" and device is None:
        # XLA runs each op that works in place here first, to check its arguments.
        return op.redispatch(below, *args, **kwargs)
    portable = is_cuda and _is_portable()
    if portable and op in _portable_kernels():
        work = functools.partial(_portable_kernels()[op], keys, *args, **kwargs)
    else:
        work = functools.partial(op.redispatch, below, *args, **kwargs)
    if _recorder is None:
        return work()
    return _recorder.draw(work, functools.partial(Call, op, args, kwargs), portable)


def _route(keys: Any, device: torch.device | None) -> Route:
    below = keys & _BELOW
    if below.highestPriorityTypeId() == torch._C.DispatchKey.Undefined:
        # With no tensor to go by, the device decides, as in the kernel that this one replaces.
        name = torch._C._dispatch_key_for_device(device.type if device else "cpu")
        below = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, name))
    return below, below.highestPriorityTypeId().name, keys.has(torch._C.DispatchKey.CUDA)


def _is_portable() -> bool:
    return _has_kernel("aten::scaled_dot_product_attention", "AutogradCUDA")


@functools.cache
def _portable_kernels() -> dict[Any, Function]:
    """`rngcert.portable` uses the same key, where only the latest kernel is called."""
    from rngcert.portability import kernels

    return {op: kernel for op, key, kernel in kernels.all_of_them() if key == _KEY}


def _stay_above(portability: Any) -> None:
    scope = portability.scope

    @contextlib.contextmanager
    def both() -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            with _overriding():
                stack.enter_context(scope())
            if _recorder:
                stack.enter_context(_kernels())
            yield

    portability.scope = both


@contextlib.contextmanager
def _methods() -> Iterator[None]:
    """torch.Generator refuses new attributes, and C++ makes its instances, so no subclass helps."""
    (attributes,) = gc.get_referents(vars(torch.Generator))

    def replace(methods: dict[str, Any]) -> None:
        attributes.update(methods)
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(torch.Generator))

    originals = {name: attributes[name] for name in METHODS}
    replace({name: _wrapped(method, name, _set_generator) for name, method in originals.items()})
    try:
        yield
    finally:
        replace(originals)


@functools.cache
def _wrap_once() -> None:
    """These wrappers stay, idle, after a trace: others may have wrapped them in turn."""
    for table, tell in [(XLA_SETTERS, _set_xla), (XLA_SPANS, _span)]:
        targets = {key.format(package): table[key] for key in table for package in XLA_PACKAGES}
        for target, name in targets.items():
            module, path = target.split(":")
            when_imported(module, functools.partial(_wrap_attribute, path, name, tell))
    when_imported("rngcert.portability", _stay_above)
    os.register_at_fork(after_in_child=_after_fork)
    ranks.hand_on_to_children()


def _after_fork() -> None:
    if _recorder:
        _recorder.after_fork()


def _wrap_attribute(path: str, name: str, tell: Function, module: ModuleType) -> None:
    outer, _, attribute = path.rpartition(".")
    owner = getattr(module, outer, None) if outer else module
    # A release that lacks it still shows its effect. See Note [Changes that are found late].
    if hasattr(owner, attribute):
        setattr(owner, attribute, _wrapped(getattr(owner, attribute), name, tell))


def _wrapped(original: Function, name: str, tell: Function) -> Function:
    @torch.compiler.disable
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        work = functools.partial(original, *args, **kwargs)
        return tell(_recorder, work, name, args) if _recorder else work()

    return functools.wraps(original)(wrapper)


def _set_generator(recorder: Recorder, work: Work, name: str, args: Any) -> Any:
    return recorder.set_generator(work, name, args[0])


def _set_xla(recorder: Recorder, work: Work, name: str, _: Any) -> Any:
    return recorder.set_xla(work, name)


def _span(recorder: Recorder, work: Work, name: str, args: Any) -> Any:
    first = args[0] if isinstance(args[0], list | tuple) else args[:1]
    return recorder.span(work, name, [x for x in first if isinstance(x, torch.Generator)])
