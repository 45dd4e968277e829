"""Puts a fault around the calls of some overloads in every dtype, above autograd or below it."""

import torch
from torch.overrides import TorchFunctionMode

from rngcert_conformance import overloads

from .replacing import replaced

#: Some checks call it by its public name.
_MULTINOMIAL = "multinomial.default"


class Wrapped:
    """One call, for a fault to carry out."""

    def __init__(self, form, arguments, memory, healthy=None):
        self.form, self.arguments, self.memory, self.healthy = form, arguments, memory, healthy
        self.returned = None

    def __getitem__(self, key):
        return self.arguments[key]

    @property
    def generator(self):
        return self.arguments.get("generator") or torch.default_generator

    def run(self, /, **changes):
        """Run the healthy op. Returns its result, and its mask or noise, apart from autograd."""
        results = overloads.results(self.form, self.arguments | changes, self.healthy)
        self.returned = results if len(results) > 1 else results[0]
        noise = [self["noise"]] if "noise" in overloads.written(self.form) else []
        return [x.data for x in (*results, *noise)]


class Wrapping(TorchFunctionMode):
    """`fault(call)` does the work of each of `forms`, in the calls for which `when(call)` holds."""

    def __init__(self, fault, forms, when=lambda call: True):
        super().__init__()
        self.fault, self.when, self.memory = fault, when, {}
        self.forms = {overloads.overload(form): form for form in forms}

    def __torch_function__(self, func, types, args=(), kwargs=None):
        form = self.forms.get(func) if isinstance(func, torch._ops.OpOverload) else None
        if func is torch.multinomial and _MULTINOMIAL in self.forms.values():
            form, kwargs = _MULTINOMIAL, {"replacement": False} if len(args) < 3 else {}
        if form:
            named = dict(zip(overloads.argument_names(form), args, strict=False))
            call = Wrapped(form, named | (kwargs or {}), self.memory)
            if self.when(call):
                self.fault(call)
                return call.returned
        return func(*args, **kwargs or {})


def in_kernels(fault, forms, when=lambda call: True):
    """As `Wrapping`, in the CPU's kernels, so that the ops that are made of them have it too."""
    memory = {}

    def kernel(form, arguments, healthy):
        call = Wrapped(form, arguments, memory, healthy)
        if when(call):
            fault(call)
        else:
            call.run()
        return call.returned

    return replaced(forms, kernel)
