"""Two things that the series' `scan` relies on, and that torch does only from 2.9."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._functorch import partitioners
from torch_xla.experimental import scan

from xla_philox.rng.dynamo import is_draw
from xla_philox.rng.scan_body import _DRAW, _Recorder


def passing_higher_order_operators(aot_function: Callable[..., Any]) -> Callable[..., Any]:
    """torch 2.8 gives such an operator only to a dispatch mode that has a rule for it."""

    def forward(operator: Any, mode: Any, /, *args: Any, **kwargs: Any) -> Any:
        return mode.__torch_dispatch__(operator, [], args, kwargs)

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        # At each call, because an import can define more of them.
        for operator in list(torch._ops._higher_order_ops.values()):
            if _Recorder not in operator.python_key_table:
                operator.py_impl(_Recorder)(functools.partial(forward, operator))
        return aot_function(*args, **kwargs)

    return wrapper


def keeping_notes(functionalize_rng_ops: Callable[..., Any]) -> Callable[..., Any]:
    """torch 2.8 forgets a node's notes when it replaces a draw with one that saves its state."""

    def wrapper(joint: Any, forward: torch.fx.GraphModule, *args: Any, **kwargs: Any) -> Any:
        notes = [node.meta.get(_DRAW) for node in filter(is_draw, forward.graph.nodes)]
        forward, backward = functionalize_rng_ops(joint, forward, *args, **kwargs)
        if any(notes):
            for node, note in zip(filter(is_draw, forward.graph.nodes), notes, strict=True):
                if note:
                    node.meta[_DRAW] = note
        return forward, backward

    return wrapper


def install() -> None:
    scan.aot_function = passing_higher_order_operators(scan.aot_function)
    partitioners.functionalize_rng_ops = keeping_notes(partitioners.functionalize_rng_ops)
