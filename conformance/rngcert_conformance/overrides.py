"""Python kernels that stand in torch's dispatcher for a while.

Unlike a mode, such a kernel is reached from every thread, from C++ and from compiled code.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd

Scope = Callable[[], contextlib.AbstractContextManager[Any]]
#: An ATen overload, a dispatch key's name, and a kernel that takes the call's keys first.
Override = tuple[Any, str, Callable[..., Any]]


@contextlib.contextmanager
def installed(overrides: Sequence[Override]) -> Iterator[None]:
    """A block in which the whole process has these kernels."""

    def forget_routes() -> None:
        # Tracing goes through a second dispatcher, which remembers where each call went.
        for op, _, _ in overrides:
            op._dispatch_cache.clear()

    try:
        with torch.library._scoped_library("aten", "IMPL") as library:
            for op, key, kernel in overrides:
                # Or Dynamo would compile the kernel itself, where it is called after a graph break.
                library.impl(op, torch.compiler.disable(kernel), key, with_keyset=True)
            forget_routes()
            yield
    finally:
        forget_routes()


def shared(scope: Scope) -> Scope:
    """Lets blocks of `scope` nest or overlap in threads: the first opens it, the last closes it."""
    lock, opened, users = threading.Lock(), contextlib.ExitStack(), 0

    @functools.wraps(scope)
    @contextlib.contextmanager
    def enter() -> Iterator[None]:
        nonlocal users
        with lock:
            if not users:
                opened.enter_context(scope())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if not users:
                    opened.close()

    return enter


def overloads(name: str) -> list[Any]:
    """The overloads of an ATen op, without those that only TorchScript has."""
    packet = getattr(torch.ops.aten, name)
    ops = (getattr(packet, form) for form in packet.overloads())
    return [op for op in ops if torch._C._dispatch_has_kernel(op.name())]


def composite(op: Any, *args: Any, **kwargs: Any) -> Any:
    """Calls torch's own C++ for an op that is made of other ops."""
    return op._op_dk(COMPOSITE, *args, **kwargs)


def argument(op: Any, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """What a kernel was given for `name`. The dispatcher leaves out values that are the default."""
    index, formal = next(each for each in enumerate(op._schema.arguments) if each[1].name == name)
    return args[index] if index < len(args) else kwargs.get(name, formal.default_value)
