"""Replaces the CPU's kernel of an overload for the length of a block."""

import contextlib
import functools
import warnings

import torch

from rngcert_conformance import overloads


@contextlib.contextmanager
def replaced(forms, kernel):
    """`kernel(form, arguments, healthy)` takes their calls, but not those that it makes itself.

    The arguments are by name, and `healthy` takes them as the overload does.
    """
    inside = []

    def call(form, original, defaults, keys, *positional, **named):
        healthy = functools.partial(original.call_boxed, keys)
        if inside:
            return healthy(*positional, **named)
        given = dict(zip(overloads.argument_names(form), positional, strict=False))
        inside.append(form)
        try:
            return kernel(form, defaults | given | named, healthy)
        finally:
            inside.pop()

    with warnings.catch_warnings(), torch.library._scoped_library("aten", "IMPL") as library:
        warnings.simplefilter("ignore")  # About replacing a kernel.
        for form in forms:
            op = overloads.overload(form)
            defaults = {
                x.name: x.default_value for x in op._schema.arguments if x.has_default_value()
            }
            replacement = functools.partial(
                call, form, torch.library.get_kernel(op, "CPU"), defaults
            )
            library.impl(op, replacement, "CPU", with_keyset=True)
        yield
