"""What a call of a random op tells about its draw."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from rngcert.tracing.recording.writer import Place

VALUES_KEPT = 8

_DROPOUTS = ("native_dropout", "_fused_dropout")
_FILLS = ("rand", "uniform", "normal", "exponential")
_PARAMETERS = (
    *("p", "dropout_p", "dropout", "from", "to", "low", "high", "mean", "std", "lambd"),
    *("median", "sigma", "lower", "upper", "num_samples", "replacement"),
)


class Call:
    def __init__(self, op: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self.name, names, defaults = _signature(op)
        self.given = defaults | dict(zip(names, args, strict=False)) | kwargs
        self.tensors = [each for each in self.given.values() if isinstance(each, torch.Tensor)]
        devices = [self.given.get("device"), *(tensor.device for tensor in self.tensors)]
        self.device = devices[0] or next(
            (each for each in devices[1:] if each.type != "cpu"), torch.device("cpu")
        )

    def has_its_own_generator(self) -> bool:
        """cuDNN's dropout moves none of torch's."""
        is_recurrent = self.name in ("_cudnn_rnn", "miopen_rnn")
        return is_recurrent and self.given["train"] and self.given["dropout"] > 0

    def must_have_drawn(self, result: Any) -> bool:
        """Dropout, attention and samplers with tensors for parameters may have nothing to draw."""
        is_a_fill = self.name.startswith(_FILLS) and isinstance(result, torch.Tensor)
        return is_a_fill and not result.is_nested and math.prod(map(_size, result.shape)) > 1

    def place(self, result: Any) -> Place:
        filled = self._filled(result)
        numbers = ((name, self.given.get(name)) for name in _PARAMETERS)
        parameters = [f"{name}={x}" for name, x in numbers if isinstance(x, int | float)]
        start = filled.storage_offset() * filled.element_size() if self.name in _DROPOUTS else 0
        return (
            ("op", self.name),
            ("parameters", " ".join(parameters)),
            ("shape", None if filled.is_nested else tuple(map(_size, filled.shape))),
            ("strides", None if filled.is_nested or filled.is_xla else filled.stride()),
            ("misaligned", start % 16 or None),
            ("dtype", str(filled.dtype).removeprefix("torch.")),
            ("device", str(filled.device)),
        )

    def values(self, result: Any) -> list[float | None] | None:
        """Evenly spaced in row-major order. Of a dropout they are the mask's."""
        if self.name in _DROPOUTS:
            result = result[1]
        if not isinstance(result, torch.Tensor) or result.is_nested or "rrelu" in self.name:
            return None
        with _disable_current_modes(), torch._C._DisableFuncTorch(), torch.no_grad():
            flat = result.cpu().flatten()
            flat = torch.view_as_real(flat).flatten() if flat.is_complex() else flat
            count = min(VALUES_KEPT, len(flat))
            chosen = [flat[i * (len(flat) - 1) // max(count - 1, 1)].item() for i in range(count)]
        return [each + 0 if math.isfinite(each) else None for each in chosen]

    def _filled(self, result: Any) -> torch.Tensor:
        """The tensor whose size and layout decide which element gets which number."""
        if self.name == "multinomial" and self.given["replacement"] and result.shape[-1] > 1:
            return result
        by_input = self.name in (*_DROPOUTS, "multinomial") or not isinstance(result, torch.Tensor)
        return self.tensors[0] if by_input else result


@functools.cache
def _signature(op: Any) -> tuple[str, list[str], dict[str, Any]]:
    """XLA gets the functional form of an op that works in place, so both have one name."""
    name = op.overloadpacket.__name__.removesuffix("_").removesuffix("_functional")
    formals = op._schema.arguments
    return name, [each.name for each in formals], {x.name: x.default_value for x in formals}


def _size(size: int | torch.SymInt) -> int:
    """Asking XLA for a dynamic size would run the graph."""
    return size if isinstance(size, int) else -1
