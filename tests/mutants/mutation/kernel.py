"""Puts a faulty kernel in the place of the CPU's own, for one overload and one dtype."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any

import torch

from rngcert_conformance import overloads
from rngcert_conformance.table import Cell

from .replacing import replaced


@dataclass
class Draw:
    """One call of a kernel, for a fault to carry out."""

    cell: Cell
    form: str
    #: By name. A fault may change them before `run`.
    arguments: dict[str, Any]
    healthy: Any
    #: Whether the call is as large as the size from which the fault appears.
    large: bool
    #: What the faulty kernel keeps between calls.
    memory: dict = field(default_factory=dict)
    returned: Any = None

    @property
    def generator(self):
        return self.arguments.get("generator") or torch.default_generator

    @property
    def position(self):
        return self.generator.get_state().numpy().tobytes()

    @functools.cached_property
    def parameters(self):
        """The tensors that hold parameters, by name. They are copied, as some are overwritten."""
        keys = self.cell.op.other.keys() & overloads.tensor_arguments(self.form)
        return {key: self.arguments[key].clone() for key in keys}

    def run(self):
        """Run the healthy kernel. Returns views of its result, and of its mask or noise."""
        self.parameters  # noqa: B018
        self.returned = self.healthy(self.arguments)
        results = list(self.returned) if isinstance(self.returned, tuple) else [self.returned]
        if "noise" in overloads.written(self.form):
            results.append(self.arguments["noise"])
        return [torch.view_as_real(x) if x.is_complex() else x for x in results]

    def kinds(self, result):
        """For each element of `result`, a number that is equal where the parameters are."""
        kinds = torch.zeros((), dtype=torch.float64)
        for parameter in self.parameters.values():
            kinds = kinds + (parameter if parameter.shape == result.shape else parameter[..., :1])
        return kinds.expand(result.shape).reshape(-1)


def size_of(arguments):
    """The number of elements in the call's largest tensor."""
    sizes = [x.numel() for x in arguments.values() if isinstance(x, torch.Tensor)]
    if arguments.get("replacement"):
        sizes.append(len(arguments["self"]) * arguments["num_samples"])
    return max(*sizes, math.prod(arguments.get("size", ())), arguments.get("n", 0))


def is_of(cell, arguments):
    """Whether a call is of the cell's dtype and, for multinomial, of its method."""
    tensors = (x.dtype for x in arguments.values() if isinstance(x, torch.Tensor))
    if (arguments.get("dtype") or next(tensors, torch.float32)) != cell.dtype:
        return False
    if "num_samples" not in arguments:
        return True
    several = "replacement" if arguments.get("replacement") else "two"
    return cell.op.name.endswith("one" if arguments["num_samples"] == 1 else several)


def planted(fault, cell, form, size):
    """In this block `fault(draw)` does the work of `form`, from `size` elements on."""
    memory = {}

    def kernel(form, arguments, original):
        def healthy(arguments):
            positional, named = overloads.bound(form, arguments)
            return original(*positional, **named)

        if isinstance(arguments.get("dtype"), int):  # A schema's default, which is always long.
            arguments["dtype"] = torch.int64
        large = size_of(arguments) >= size
        # What a large draw has left behind affects the next one, whatever its size.
        if not (is_of(cell, arguments) and (large or memory)):
            return healthy(arguments)
        draw = Draw(cell, form, arguments, healthy, large, memory)
        fault(draw)
        return draw.returned

    return replaced([form], kernel)
