"""Whether an outcome agrees with the reference, and how to say that it does not."""

import numpy as np
import torch

from .case import Match
from .outcome import Outcome, Output

# A GPU's float32 sine is off by up to about 1e-6, and Box-Muller multiplies that by up to 6.7.
_SINGLE_ERROR = 1e-5
_DOUBLE_ERROR = 1e-13
_ELEMENTS_PER_NEAR_TIE = 500
_WITH_NEAR_TIES = ("near_ties", "gamma")
_SHOWN = 4


def difference(seen: Outcome, expected: Outcome, match: Match) -> tuple[str, str] | None:
    """What was expected and what was seen at the first disagreement, if there is one."""
    if _types(seen) != _types(expected):
        return _types(expected), _types(seen)
    for number, pair in enumerate(zip(seen.outputs, expected.outputs, strict=True)):
        if match != "offset" and (found := _value_difference(pair[0], pair[1], match)):
            where = f"result {number} to have " if len(seen.outputs) > 1 else ""
            return where + found[0], found[1]
    if expected.offset is not None and seen.offset != expected.offset:
        offset = "a state with no offset" if seen.offset is None else f"offset {seen.offset}"
        return f"offset {expected.offset} afterwards", offset
    return None


def _types(outcome: Outcome) -> str:
    return ", ".join(f"{output.dtype} {list(output.shape)}" for output in outcome.outputs)


def _value_difference(seen: Output, expected: Output, match: Match) -> tuple[str, str] | None:
    values = seen.values[:: expected.step]
    wrong = np.flatnonzero(~_agrees(values, expected, match))
    if len(wrong) > (len(values) // _ELEMENTS_PER_NEAR_TIE if match in _WITH_NEAR_TIES else 0):
        shown = slice(wrong[0], wrong[0] + _SHOWN)
        steps = f" in steps of {expected.step}" if expected.step > 1 else ""
        return (
            f"{_show(expected.values[shown])} from element {wrong[0] * expected.step}{steps}",
            f"{_show(values[shown])}; {len(wrong)} of {len(values)} differ",
        )
    if match == "exact" and seen.sha256 != expected.sha256:
        cause = "the sign of a zero" if expected.step == 1 else "an element that is not recorded"
        return f"bytes with SHA-256 {expected.sha256}", f"{seen.sha256}; {cause} differs"
    return None


def _agrees(values: np.ndarray, expected: Output, match: Match) -> np.ndarray:
    equal = values == expected.values
    if match not in ("close", "tangent", "gamma") or values.dtype.kind != "f":
        return equal
    # Gamma's uniforms and normals are float32 in every dtype.
    error = _DOUBLE_ERROR if values.dtype == np.float64 and match != "gamma" else _SINGLE_ERROR
    size = np.abs(expected.values.astype(np.float64))
    # A small error can carry a half-precision result over to the next value. Dirichlet also
    # rounds its gammas and their sum.
    steps = 3 if match == "gamma" else 1
    allowed = error + size * (error + steps * torch.finfo(getattr(torch, expected.dtype)).eps)
    if match == "tangent":
        allowed += error / 10 * size**2
    with np.errstate(invalid="ignore"):
        distance = np.abs(values.astype(np.float64) - expected.values)
    return equal | (np.isfinite(distance) & (distance <= allowed))


def _show(values: np.ndarray) -> str:
    return f"[{', '.join(map(str, values))}]"
