"""Makes a CUDA kernel fill in row-major order, as XLA does, whatever its tensors' strides.

CUDA numbers the elements of a draw in the order of their memory. Only the tensor that is filled
counts, and for dropout the input, whose alignment also decides how many elements a thread takes.
`multinomial` fills a tensor that is laid out as its weights are.
"""

from collections.abc import Callable
from typing import Any

import torch

DROPOUTS = ("native_dropout", "_fused_dropout")

_VECTOR_BYTES = 16
_OVERLAPS = 1


def call(op: Any, kernel: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """`kernel`, which implements the overload `op`. The results have the strides it gives them."""
    name = op.overloadpacket.__name__
    if name in DROPOUTS:
        return _drop(lambda x: kernel(x, *args[1:], **kwargs), args[0])
    if name == "multinomial":
        return kernel(args[0].contiguous(), *args[1:], **kwargs)
    if "out" in kwargs:
        return _fill(lambda out: kernel(*args, **{**kwargs, "out": out}), kwargs["out"])
    if name.endswith("_"):
        return _fill(lambda target: kernel(target, *args[1:], **kwargs), args[0])
    return kernel(*args, **kwargs)


def _drop(draw: Callable[[torch.Tensor], Any], x: torch.Tensor) -> Any:
    if x.is_contiguous() and x.data_ptr() % _VECTOR_BYTES == 0:
        return draw(x)
    results = draw(_copy(x))
    return tuple(torch.empty_like(x, dtype=each.dtype).copy_(each) for each in results)


def _fill(draw: Callable[[torch.Tensor], Any], target: torch.Tensor) -> Any:
    # A target that overlaps itself is the kernel's to refuse.
    if target.is_contiguous() or torch._debug_has_internal_overlap(target) == _OVERLAPS:
        return draw(target)
    result = draw(_copy(target))
    return target.resize_(result.shape).copy_(result)


def _copy(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.clone(memory_format=torch.contiguous_format)
