"""The kernels that stand between a program and CUDA's own.

They are in the dispatcher because a mode would miss attention that is called from another torch
function or during a backward pass, and would stop `torch.compile`.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from rngcert_conformance import overrides, row_major

#: The ops whose CUDA kernels go by memory order. The rest call these, or go by row-major order.
BY_MEMORY_ORDER = (
    *row_major.DROPOUTS,
    *("uniform_", "normal_", "random_", "bernoulli_", "normal", "bernoulli"),
    *("exponential_", "cauchy_", "log_normal_", "geometric_", "multinomial"),
)
RECURRENT = ("lstm", "gru", "rnn_tanh", "rnn_relu")
FUSED_ATTENTION = tuple(
    f"_scaled_dot_product_{kernel}_attention" for kernel in ("flash", "efficient", "cudnn")
)

_CUDA = torch._C.DispatchKey.CUDA
# The last key that every call passes, on any device and in inference mode too.
_ABOVE_CUDA = "BackendSelect"
_BELOW = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)
# torch's choice of kernel is one setting for the whole process.
_choosing = threading.RLock()


def all_of_them() -> list[overrides.Override]:
    groups: list[tuple[Sequence[str], list[str], Callable[..., Any]]] = [
        (["scaled_dot_product_attention"], ["AutogradCUDA", "CUDA"], _attention),
        (RECURRENT, ["AutogradCUDA", "CUDA"], _recurrent),
        (BY_MEMORY_ORDER, [_ABOVE_CUDA], partial(_on_cuda, row_major.call)),
        (FUSED_ATTENTION, [_ABOVE_CUDA], partial(_on_cuda, _refuse_dropout)),
    ]
    found: list[overrides.Override] = []
    for names, keys, kernel in groups:
        for op in (op for name in names for op in overrides.overloads(name)):
            if _ABOVE_CUDA not in keys or op.has_kernel_for_dispatch_key(_CUDA):
                found += [(op, key, partial(kernel, op)) for key in keys]
    return found


def _attention(op: Any, keys: Any, *args: Any, **kwargs: Any) -> Any:
    draws = overrides.argument(op, "dropout_p", args, kwargs) > 0
    with _choosing, sdpa_kernel(SDPBackend.MATH) if draws else contextlib.nullcontext():
        return overrides.composite(op, *args, **kwargs)


def _recurrent(op: Any, keys: Any, *args: Any, **kwargs: Any) -> Any:
    dropout, train = (overrides.argument(op, name, args, kwargs) for name in ("dropout", "train"))
    draws = train and dropout > 0
    with _choosing, _without_cudnn() if draws else contextlib.nullcontext():
        return overrides.composite(op, *args, **kwargs)


@contextlib.contextmanager
def _without_cudnn() -> Iterator[None]:
    # torch.backends.cudnn.flags would put cuDNN's other settings back to their defaults too.
    enabled = torch._C._get_cudnn_enabled()
    torch._C._set_cudnn_enabled(False)
    try:
        yield
    finally:
        torch._C._set_cudnn_enabled(enabled)


def _on_cuda(through: Callable[..., Any], op: Any, keys: Any, *args: Any, **kwargs: Any) -> Any:
    keys = keys & _BELOW
    kernel = partial(op.redispatch, keys)
    if keys.highestPriorityTypeId() != _CUDA:
        return kernel(*args, **kwargs)
    return through(op, kernel, *args, **kwargs)


def _refuse_dropout(op: Any, kernel: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if overrides.argument(op, "dropout_p", args, kwargs) > 0:
        raise RuntimeError(
            f"{op.name()} was called with dropout inside rngcert.portable(), and XLA cannot draw "
            "its mask. Call scaled_dot_product_attention, and trace or export inside the block, "
            "or choose the math kernel with torch.nn.attention.sdpa_kernel."
        )
    return kernel(*args, **kwargs)
