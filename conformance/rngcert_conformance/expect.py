"""Assertions that say what was expected and what was seen."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from .failure import Mismatch, is_missing

_SHOWN = 4


def host(value: Any) -> Any:
    """`value` with each tensor in it copied to the CPU, and each tuple made a list."""
    if isinstance(value, torch.Tensor):
        return value.detach().cpu().clone()
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value.copy())
    if isinstance(value, list | tuple):
        return [host(item) for item in value]
    return value


def that(condition: Any, expected: str, seen: Any) -> None:
    """Fail unless `condition` is true."""
    if not condition:
        raise Mismatch(expected, _show(host(seen)))


def same(seen: Any, expected: Any, what: str, *, tolerance: float = 0.0) -> None:
    """Fail unless two numbers, tensors or lists of them are equal."""
    if _same_arrays(seen, expected):
        return
    if difference := _difference(host(seen), host(expected), tolerance):
        where, seen, expected = difference
        raise Mismatch(f"{what}{where}: {expected}", seen)


def different(first: Any, second: Any, what: str) -> None:
    """Fail if two numbers, tensors or lists of them are equal."""
    first = host(first)
    if not _difference(first, host(second), 0.0):
        raise Mismatch(what, f"the same again: {_show(first)}")


@contextlib.contextmanager
def error(
    what: str, *types: type[Exception], naming: tuple[str, ...] = (), op_exists: bool = False
) -> Iterator[None]:
    """Fail unless the block raises one of `types`, with each of `naming` in its message.

    A backend that lacks the op has refused nothing, so that error counts only if `types` has
    `NotImplementedError` itself. Make a valid call first, to show that the op is there. With
    `op_exists`, that error is a wrong answer and not a missing op.
    """
    expected = f"{' or '.join(kind.__name__ for kind in types)} for {what}"
    if naming:
        expected += f", naming {' and '.join(naming)}"
    try:
        yield
    except Exception as raised:
        if is_missing(raised) and NotImplementedError not in types and not op_exists:
            raise
        message = str(raised).lower()
        if not isinstance(raised, types) or not all(word.lower() in message for word in naming):
            raise Mismatch(expected, f"{type(raised).__name__}: {raised}") from raised
    else:
        raise Mismatch(expected, "no error")


def _same_arrays(seen: Any, expected: Any) -> bool:
    """The usual case, which needs no copy."""
    if isinstance(seen, list) and isinstance(expected, list):
        return len(seen) == len(expected) and all(map(_same_arrays, seen, expected))
    are_arrays = isinstance(seen, np.ndarray) and isinstance(expected, np.ndarray)
    return are_arrays and seen.dtype == expected.dtype and np.array_equal(seen, expected)


def _difference(seen: Any, expected: Any, tolerance: float) -> tuple[str, str, str] | None:
    """Where two values first differ, and how each looks there."""
    if isinstance(seen, list) and isinstance(expected, list) and len(seen) == len(expected):
        for index, pair in enumerate(zip(seen, expected, strict=True)):
            if found := _difference(pair[0], pair[1], tolerance):
                return f", item {index}{found[0]}", found[1], found[2]
        return None
    tensors = [value for value in (seen, expected) if isinstance(value, torch.Tensor)]
    if len(tensors) < 2:
        return ("", _show(seen), _show(expected)) if tensors or seen != expected else None
    if (seen.dtype, seen.shape) != (expected.dtype, expected.shape):
        return "", f"{seen.dtype} {list(seen.shape)}", f"{expected.dtype} {list(expected.shape)}"
    if torch.equal(seen, expected):
        return None
    equal = torch.isclose(seen, expected, tolerance, tolerance) if tolerance else seen == expected
    if equal.all():
        return None
    wrong = (~equal).flatten().nonzero()
    first = int(wrong[0])
    return (
        f", from element {first}",
        f"{_show(seen.flatten()[first:])}; {len(wrong)} of {seen.numel()} elements differ",
        _show(expected.flatten()[first:]),
    )


def _show(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        items = value.flatten()[: _SHOWN + 1].tolist()
        value = items if value.dim() else items[0]
    if isinstance(value, list):
        more = ", ..." if len(value) > _SHOWN else ""
        return f"[{', '.join(map(_show, value[:_SHOWN]))}{more}]"
    return f"{value:.9g}" if isinstance(value, float) else str(value)
