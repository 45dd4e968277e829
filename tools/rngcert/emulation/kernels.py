"""The kernels that stand in for a device's own.

The ops for which the CPU and CUDA have kernels go to the model. The other random ops are made of
those, and go to torch's code for that even where the device has a kernel. Any that is left and
would draw is refused.
"""

import functools
import math
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from rngcert import dispatch
from rngcert.dispatch import Function
from rngcert.emulation import checks, generators, offsets
from rngcert.emulation.setting import Setting, current
from rngcert_conformance import overloads, overrides
from rngcert_conformance.cuda_model import ops

aten = torch.ops.aten
_Key = torch._C.DispatchKey

_IN_PARTS = (
    overrides.COMPOSITE,
    _Key.CompositeExplicitAutograd,
    _Key.CompositeExplicitAutogradNonFunctional,
)
# The transforms of torch.func have a dropout of their own.
_TRANSFORMS = "FuncTorchDynamicLayerFrontMode"
_ATTENTION = aten.scaled_dot_product_attention.default


@functools.cache
def all_of_them(kind: str) -> list[dispatch.Handler]:
    key = torch._C._dispatch_key_for_device(kind)
    found: list[dispatch.Handler] = []

    def add(op: Any, handler: Function, *keys: str) -> None:
        found.extend((op, each, functools.partial(_in_a_block, handler)) for each in keys)

    if kind != "cuda":
        add(aten.dropout.default, _dropout, _TRANSFORMS, f"Autograd{key}", key)
    # The CPU takes the math kernel by itself, and CUDA does under `portable`.
    if kind not in ("cpu", "cuda"):
        add(_ATTENTION, _attention, f"Autograd{key}", key)
    for op in _random_ops():
        parts = next((each for each in _IN_PARTS if op.has_kernel_for_dispatch_key(each)), None)
        if parts is None and op.overloadpacket.__name__ in ops.KERNELS:
            # With no kernel and no fallback, the op stays an error.
            if torch._C._dispatch_has_computed_kernel_for_dispatch_key(op.name(), key):
                add(op, _Draw(op), key)
        elif _dropout_parameter(op) and parts is not overrides.COMPOSITE:
            if _has(op, key):
                add(op, _refuse_dropout, key)
        elif parts and _has(op, key) and kind not in ("cpu", "cuda"):
            add(op, functools.partial(_in_parts, parts), key)
    return found


def _has(op: Any, key: str) -> bool:
    return torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key)


def _random_ops() -> list[Any]:
    found = map(overloads.overload, overloads.defined())
    seeded = (op for op in found if torch.Tag.nondeterministic_seeded in op.tags)
    return [op for op in seeded if op not in (aten.dropout.default, _ATTENTION)]


def _in_a_block(
    handler: Function, op: Any, keys: Any, own: Function, /, *args: Any, **kwargs: Any
) -> Any:
    """A call in another thread may arrive just before the block, or just after it."""
    if now := current():
        return handler(now, op, own, args, kwargs)
    return own(*args, **kwargs)


class _Draw:
    def __init__(self, op: Any) -> None:
        self._name = op.overloadpacket.__name__
        self._check, self._kernel = checks.of(op), ops.kernel(op)
        formals = op._schema.arguments
        self._written = [
            (index, each.name)
            for index, each in enumerate(formals)
            if each.alias_info and each.alias_info.is_write
        ]
        self._generator_at = next(
            (i for i, x in enumerate(formals) if x.name == "generator" and not x.kwarg_only), None
        )

    def __call__(self, now: Setting, op: Any, own: Function, args: Any, kwargs: Any) -> Any:
        if checks.is_a_trial(kwargs.get("generator")):
            return own(*args, **kwargs)
        kind, given = now.device_type, kwargs.pop("generator", None)
        if self._generator_at is not None and len(args) > self._generator_at:
            *args, given = args
        device = self._device(kind, given, (*args, *kwargs.values()))
        if caveat := self._caveat(args):
            _warn(caveat)
        generator = generators.default(device) if given is None else given
        with torch._C.DisableTorchFunction(), offsets.lock:
            gpu = ops.Gpu(generators.stream(generator, kind, now.threads), portable=True)
            if kind == "cpu":
                self._check(*args, **kwargs)
                result = self._kernel(gpu, *args, **kwargs)
            else:
                result = self._by_way_of_the_host(gpu, device, args, kwargs)
            generators.advance(generator, kind, gpu.stream)
        return result

    def _caveat(self, args: Any) -> str | None:
        if self._name in ("poisson", "binomial"):
            return f"{self._name} reaches CUDA's offset, but has neither CUDA's values nor XLA's"
        if self._name == "multinomial" and args[2:] and args[1] > 1 and args[0].itemsize < 4:
            return (
                "multinomial with replacement can differ from CUDA's for 16-bit weights, which "
                "CUDA sums in 16 bits"
            )
        if self._name == "geometric_" and args[1] < 0.01 and args[0].dtype != torch.float64:
            return "geometric_ differs from CUDA's for a p below 0.01, where CUDA loses precision"
        return None

    def _device(self, kind: str, generator: Any, arguments: Sequence[Any]) -> torch.device:
        devices = {each.device for each in arguments if isinstance(each, Tensor)}
        if len(devices) > 1 and self._name in ("bernoulli_", "normal"):
            # These take a parameter on the CPU, as they do on CUDA.
            targets = {arguments[0 if self._name == "bernoulli_" else -1].device}
            devices = targets if self._written else devices - {torch.device("cpu")}
        if len(devices) > 1:
            found = " and ".join(sorted(map(str, devices)))
            raise RuntimeError(f"Expected all tensors to be on the same device, but found {found}")
        (device,) = devices
        if generator is not None and generator.device.type != device.type:
            raise RuntimeError(
                f"Expected a '{device.type}' device type for generator but found "
                f"'{generator.device.type}'"
            )
        if device.type != kind:
            raise RuntimeError(f"{self._name} cannot write to {device} from a tensor on {kind}")
        return device

    def _by_way_of_the_host(self, gpu: ops.Gpu, device: Any, args: Any, kwargs: Any) -> Any:
        copies, named = tree_map_only(Tensor, Tensor.cpu, (list(args), kwargs))
        written = [
            (kwargs[name], named[name]) if name in kwargs else (args[index], copies[index])
            for index, name in self._written
        ]
        for target, _ in written:
            checks.writable(target)
        self._check(*copies, **named)
        result = self._kernel(gpu, *copies, **named)
        for target, copy in written:
            (target if target.shape == copy.shape else target.resize_(copy.shape)).copy_(copy)
        targets = {id(copy): target for target, copy in written}
        return tree_map_only(
            Tensor, lambda x: targets[id(x)] if id(x) in targets else x.to(device), result
        )


@functools.cache
def _warn(caveat: str) -> None:
    warnings.warn(f"Under rngcert.emulate(), {caveat}.", stacklevel=1)


def _in_parts(key: Any, _: Setting, op: Any, own: Function, args: Any, kwargs: Any) -> Any:
    return op._op_dk(key, *args, **kwargs)


def _dropout(now: Setting, op: Any, own: Function, args: Any, kwargs: Any) -> Any:
    input, p, train = args
    if input.device.type == now.device_type and ops.is_fused_dropout(input, p, train):
        return torch.native_dropout(input, p, True)[0]
    return own(*args)


def _attention(_: Setting, op: Any, own: Function, args: Any, kwargs: Any) -> Any:
    if overrides.argument(op, "dropout_p", args, kwargs) <= 0:
        return own(*args, **kwargs)
    query, key, value, mask, *rest = args
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.zeros_like(mask, dtype=query.dtype).masked_fill(~mask, -math.inf)
    return aten._scaled_dot_product_attention_math(query, key, value, mask, *rest, **kwargs)[0]


def _dropout_parameter(op: Any) -> str | None:
    names = {each.name for each in op._schema.arguments}
    return next((name for name in ("dropout_p", "dropout") if name in names), None)


def _refuse_dropout(_: Setting, op: Any, own: Function, args: Any, kwargs: Any) -> Any:
    given = functools.partial(overrides.argument, op, args=args, kwargs=kwargs)
    has_modes = any(each.name == "train" for each in op._schema.arguments)
    if given(str(_dropout_parameter(op))) > 0 and (not has_modes or given("train")):
        raise RuntimeError(
            f"{op.name()} was called with dropout inside rngcert.emulate(), and would draw a mask "
            "of its own"
        )
    return own(*args, **kwargs)
