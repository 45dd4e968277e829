"""Draws as a row of the covering design says: with some tensors in a layout, and maybe compiled."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from .. import expect, overloads
from ..backend import Backend
from . import readers
from .covering import SHAPES, SUBJECTS, Row
from .host import one_thread
from .layouts import HEAD
from .ops import Values
from .readers import Call, as_numpy
from .views import VIEWS, base_of

#: What the elements around a view hold. It is no valid probability.
_AROUND = 77


class _Prepared(NamedTuple):
    """The arguments of a call, on the host."""

    arguments: Values
    #: By the table's names, as the op sees them.
    seen: Values
    #: For each tensor that takes the layout, what it is a view of.
    bases: dict[str, torch.Tensor]


class Placed:
    def __init__(self, backend: Backend, row: Row) -> None:
        self.backend, self.row, self.cell = backend, row, row.cell.require(backend)
        self.shape, self._view = SHAPES[row.shape], VIEWS[row.view]
        self._layout = self.cell.op.layout(self.shape, self.cell.dtype)
        _, self.form, self._keys = SUBJECTS[row.subject]
        other = self.cell.op.other
        #: The parameters that vary in a mixed draw. Only the subject does, if it is one.
        self.other: Values = {key: other[key] for key in self._keys if key in other} or other
        self._prepared = {mixed: self._prepare(mixed) for mixed in {False, bool(other)}}
        self._op: Callable[..., Any] = overloads.overload(self.form)
        if row.mode == "compiled":
            torch.compiler.reset()
            self._op = backend.compile(_calling(self._op, row.view == "permuted"))

    def draw(self, generator: torch.Generator | None = None, mixed: bool = False) -> np.ndarray:
        """The variates of one call, in row-major order."""
        return self.cell.variates(self._call(generator, mixed)[0])

    def has_other(self) -> np.ndarray:
        """Which variates of a mixed draw have the other parameters."""
        seen = self._prepared[True].seen
        key = next(key for key in self.other if key in seen)
        other = seen[key] == torch.tensor(self.other[key], dtype=seen[key].dtype)
        by_unit = other.reshape(math.prod(self._layout.units), -1)[:, 0]
        return by_unit.numpy().repeat(self._layout.width)

    def gradient_matches(self) -> None:
        """For an op that multiplies by its noise. The incoming gradient has the layout too."""
        op, shape, eps = self.cell.op, self._layout.result, max(self.cell.eps, 2**-23)
        if op.name == "attention":  # Each column of the values' gradient then copies one row.
            incoming, eps = torch.eye(*shape[-2:]).expand(shape), torch.finfo(torch.bfloat16).eps
        else:
            incoming = torch.arange(math.prod(shape)).remainder_(7).add_(1).view(shape)
        base = base_of(incoming.to(self.cell.dtype), self.row.view, _AROUND)
        call, gradient = self._call(None, bool(self.other), base)
        if op.name == "attention":
            expected = call.result[..., :HEAD, :-1].swapaxes(-1, -2) / (HEAD - 1)
        else:
            p = op.values.get("p", 0)
            gain = readers.alpha_scale(p) if "alpha" in op.name else 1 / (1 - p)
            noise = self.cell.variates(call).reshape(*gradient.shape[:-1], -1)
            expected = as_numpy(self._view.of(base, shape)) * noise * gain
        what = "the gradient that the result's own noise gives"
        expect.same(gradient, expected.astype(gradient.dtype), what, tolerance=4 * eps)

    @one_thread()
    def _prepare(self, mixed: bool) -> _Prepared:
        how: dict[str, Any] = {"form": self.form, "mixed": self.other.keys() if mixed else ()}
        arguments, seen = self.cell.arguments(torch.device("cpu"), self.shape, **how)
        bases = {key: base_of(seen[key], self.row.view, _AROUND) for key in self._keys}
        seen |= {key: self._view.of(base, seen[key].shape) for key, base in bases.items()}
        return _Prepared(arguments, seen, bases)

    def _call(
        self, generator: torch.Generator | None, mixed: bool, incoming: torch.Tensor | None = None
    ) -> tuple[Call, Any]:
        """The call, and given the base of a gradient for its result, that of its last subject."""
        prepared = self._prepared[mixed]
        arguments, bases = self._on_device(prepared)
        subject = arguments[self._keys[-1]].requires_grad_(incoming is not None)
        result, *others = overloads.results(
            self.form, arguments | {"generator": generator}, self._op
        )
        result, gradient = self.cell.keyed_by_shape(result), None
        if incoming is not None:
            towards = self._view.of(incoming.to(self.backend.device), result.shape)
            (gradient,) = torch.autograd.grad(result, subject, towards)
        self.backend.sync()  # One graph then gives all that is read.
        extra = others[0] if others else arguments.get("noise")
        call = self.cell.received(self.shape, prepared.seen, result, extra)
        self._check_memory(prepared, bases, _as_tensor(call, result))
        return call, None if gradient is None else as_numpy(gradient)

    @one_thread()
    def _on_device(self, prepared: _Prepared) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
        """The arguments, and the bases of those that are views."""
        device, written = self.backend.device, overloads.written(self.form)
        on_host, seen, host_bases = prepared
        bases = {key: base.to(device, copy=True) for key, base in host_bases.items()}
        arguments = {**on_host, "device": device}
        for key in overloads.tensor_arguments(self.form) - bases.keys():
            arguments[key] = on_host[key].to(device, copy=key in written)
        arguments |= {key: self._view.of(base, seen[key].shape) for key, base in bases.items()}
        return arguments, bases

    @one_thread()
    def _check_memory(
        self, before: _Prepared, bases: dict[str, torch.Tensor], result: torch.Tensor
    ) -> None:
        for key, base in bases.items():
            wanted, what = before.bases[key], "no change"
            if key in overloads.written(self.form):
                wanted, what = wanted.clone(), "the result, and around it no change,"
                self._view.of(wanted, result.shape).copy_(result)
            expect.same(as_numpy(base), as_numpy(wanted), f"{what} in the memory of {key}")


def _as_tensor(call: Call, result: torch.Tensor) -> torch.Tensor:
    values = torch.from_numpy(call.result)
    return (torch.view_as_complex(values) if result.is_complex() else values).view(result.shape)


def _calling(op: Any, copies: bool) -> Callable[..., Any]:
    """With `copies`, a compiler can fuse the draw with a change of layout."""

    def function(first: torch.Tensor, *rest: Any, **named: Any) -> Any:
        return op(first.contiguous() if copies else first, *rest, **named)

    return function
