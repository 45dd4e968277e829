"""One op in one dtype: how to draw from it in any form and shape, and what must result."""

import functools
import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from .. import overloads
from ..backend import Backend
from ..failure import Mismatch
from .host import one_thread
from .layouts import MEDIUM, SMALL, Layout, Shape
from .ops import OPS, Op, Values
from .readers import Call, as_numpy

#: In a mixed draw, about half of this many last elements have the op's other parameters.
_MIXED = 2**15
# What `randint` calls the bounds of `random_`.
_ALIASES = {"low": "from", "high": "to"}


class Sample(NamedTuple):
    """The variates of one draw, in row-major order."""

    values: np.ndarray
    #: Which of the last ones had the other parameters.
    other: np.ndarray

    @property
    def head(self) -> np.ndarray:
        return self.values[: self.values.size - self.other.size]

    @property
    def end(self) -> np.ndarray:
        return self.values[self.head.size :]


@dataclass(frozen=True, eq=False)
class Cell:
    op: Op
    dtype_name: str

    @property
    def name(self) -> str:
        return f"{self.op.name}-{self.dtype_name}"

    @functools.cached_property
    def dtype(self) -> torch.dtype:
        return getattr(torch, self.dtype_name)

    @functools.cached_property
    def eps(self) -> float:
        """The dtype's relative precision, or 0 if it holds integers."""
        inexact = self.dtype.is_floating_point or self.dtype.is_complex
        return torch.finfo(self.dtype).eps if inexact else 0.0

    @functools.cached_property
    def forms(self) -> list[str]:
        """The reference, and then the other overloads of this torch."""
        others = (name for name in overloads.registered() if re.fullmatch(self.op.forms, name))
        return list(dict.fromkeys([self.op.reference, *others]))

    @property
    def quick_shapes(self) -> tuple[Shape, ...]:
        """Only the commonest dtypes get the small one, and normals, which are made in pairs."""
        small = self.dtype_name in ("bfloat16", "float32", "int64") or "normal" in self.op.name
        return (SMALL, MEDIUM) if small else (MEDIUM,)

    def require(self, backend: Backend) -> "Cell":
        """Itself, unless the backend is not held to this dtype."""
        needs = {"complex": self.dtype.is_complex, "float64": 0 < self.eps < 1e-10}
        backend.require(*(feature for feature, needed in needs.items() if needed))
        backend.exempt(self.name)
        return self

    def distribution(self, shape: Shape, changes: Values | None = None) -> Any:
        """The distribution of the variates. A tensor holds its parameter rounded to its dtype."""
        values = {**self.op.values, **(changes or {})}
        for key in values.keys() & overloads.tensor_arguments(self.op.reference):
            rounded = torch.tensor(values[key], dtype=self._parameter_dtype).tolist()
            values[key] = tuple(rounded) if isinstance(rounded, list) else rounded
        n = self.op.layout(shape, self.dtype).arguments.get("n")
        return _distribution(self.op.distribution, dtype=self.dtype, n=n, **values)

    def arguments(
        self,
        device: torch.device,
        shape: Shape,
        generator: torch.Generator | None = None,
        *,
        form: str,
        changes: Values | None = None,
        mixed: Collection[str] = (),
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """For `form`, on the device and on the host. Tensors in `mixed` vary near their end."""
        layout = self.op.layout(shape, self.dtype)
        values = {**self.op.values, **layout.arguments, **(changes or {})}
        options = dict(dtype=self.dtype, device=device, generator=generator, names=None)
        tensors, host, arguments = overloads.tensor_arguments(form), {}, {}
        for key in overloads.argument_names(form):
            name = _ALIASES.get(key, key)
            if key == "high" and key in tensors:  # randint_like reads its bound on the host.
                host[name] = arguments[key] = torch.tensor(values[name])
            elif key in tensors:
                host[name] = self._tensor(name, values.get(name), layout, name in mixed)
                written = key in overloads.written(form)
                arguments[key] = host[name].to(device, copy=written and name in values)
            elif name in values or name in options:
                host[name] = arguments[key] = {**options, **values}[name]
        return arguments, host

    def call(
        self, backend: Backend, shape: Shape, generator: torch.Generator | None = None, **how: Any
    ) -> Call:
        """Call the reference, unless `how` names another `form`, or an `op` that stands for it.

        The rest of `how` is passed to `arguments`.
        """
        form, op = how.setdefault("form", self.op.reference), how.pop("op", None)
        arguments, host = self.arguments(backend.device, shape, generator, **how)
        result, *others = overloads.results(form, arguments, op)
        extra = others[0] if others else arguments.get("noise")
        return self.received(shape, host, self.keyed_by_shape(result), extra)

    def keyed_by_shape(self, result: torch.Tensor) -> torch.Tensor:
        """`result`, from a graph that has its shape.

        For `exponential_`, stock PyTorch/XLA would otherwise reuse a graph of another shape (see
        OP-09), and the verdict would depend on the order of the cases.
        """
        if self.op.name != "exponential_":
            return result
        shape = (*[1] * (result.dim() - 1), *result.shape[-1:])
        return result * torch.ones(shape, dtype=self.dtype).to(result.device)

    @one_thread()
    def received(
        self, shape: Shape, host: Values, result: torch.Tensor, extra: torch.Tensor | None
    ) -> Call:
        """A call with the arguments `host`, once its result has the right dtype and shape."""
        wanted = self._result_dtype, self.op.layout(shape, self.dtype).result
        if (seen := (result.dtype, tuple(result.shape))) != wanted:
            raise Mismatch("a result of {} {}".format(*wanted), "{} {}".format(*seen))
        return Call(host, as_numpy(result), None if extra is None else as_numpy(extra), self.eps)

    def variates(self, call: Call) -> np.ndarray:
        """In row-major order."""
        values = self.op.read(call).reshape(-1)
        return values.view(np.uint8) if values.dtype == bool else values

    def draw(
        self,
        backend: Backend,
        shape: Shape,
        generator: torch.Generator | None = None,
        ends_step: bool = True,
        **how: Any,
    ) -> np.ndarray:
        """The variates of one `call`.

        To a backend that traces, each further draw of a step is another graph to compile. So the
        step ends here, unless the check is about the next draw of the same step.
        """
        values = self.variates(self.call(backend, shape, generator, **how))
        if ends_step:
            backend.sync()
        return values

    def sample(
        self, backend: Backend, shape: Shape, generator: torch.Generator | None = None
    ) -> Sample:
        """A draw whose tensor parameters all vary, which shows one read from a wrong place."""
        values = self.draw(backend, shape, generator, mixed=self.op.other.keys())
        layout = self.op.layout(shape, self.dtype)
        return Sample(values, _pattern(layout).repeat(values.size // math.prod(layout.units)))

    @property
    def _parameter_dtype(self) -> torch.dtype:
        return self.dtype if self.eps else torch.float32

    @property
    def _result_dtype(self) -> torch.dtype:
        return torch.int64 if self.op.name.startswith("multinomial") else self.dtype

    @one_thread()
    def _tensor(self, key: str, value: Any, layout: Layout, mixed: bool) -> torch.Tensor:
        if isinstance(value, torch.Tensor):
            return value
        if value is None:  # It is only written to, or gives its shape.
            dtype = torch.bool if key == "out1" else self._result_dtype
            return torch.zeros(layout.result, dtype=dtype)
        one = torch.tensor(value, dtype=self._parameter_dtype)
        tensor = one.expand((*layout.units, *one.shape)).contiguous()
        if mixed:
            pattern = _pattern(layout)
            places = torch.from_numpy(np.flatnonzero(pattern) - len(pattern))
            tensor.view(-1, *one.shape)[places] = torch.tensor(self.op.other[key], dtype=one.dtype)
        return tensor


CELLS: Mapping[str, Cell] = {
    cell.name: cell for cell in (Cell(op, dtype) for op in OPS for dtype in op.dtypes)
}


def where(condition: Callable[[Cell], Any]) -> list[str]:
    """The names of some cells."""
    return [name for name, cell in CELLS.items() if condition(cell)]


@functools.cache
def _distribution(distribution: Callable[[Values], Any], **values: Any) -> Any:
    return distribution(values)


def _pattern(layout: Layout) -> np.ndarray:
    """Which of the last units have the other parameters. The very last one does."""
    units = math.prod(layout.units)
    # Without replacement, a unit of few elements takes four numbers.
    numbers = max(math.prod(layout.result) // units, 4 * ("num_samples" in layout.arguments))
    count = min(_MIXED // numbers, units // 2)
    return _coins()[-max(count, 1) :]


@functools.cache
def _coins() -> np.ndarray:
    return np.append(np.random.default_rng(0).random(_MIXED) < 0.5, True)
