"""The known faults of torch's own kernels.

A check is never weakened for them. A backend that runs such a kernel is exempt from the one
assertion that the fault breaks, and every other backend is held to it.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Exemption:
    #: Whose kernels have the fault: `cpu` or `cuda`.
    kernels: str
    requirements: tuple[str, ...]
    #: A pattern for what a check passes to `Backend.exempt`.
    subject: str
    fault: str


EXEMPTIONS = (
    Exemption(
        "cuda",
        ("PHX-04",),
        "offset after a refused state",
        "CUDA's `set_state` zeroes the offset before it refuses a state.",
    ),
    Exemption(
        "cuda",
        ("OP-07",),
        "randperm-bfloat16",
        "CUDA has no `randperm` in `bfloat16`.",
    ),
    Exemption(
        "cuda",
        ("OP-10",),
        "stream after poisson-out-elsewhere",
        "CUDA's `poisson` advances the generator before it refuses an `out` on the CPU.",
    ),
    Exemption(
        "cuda",
        ("OP-15",),
        "binomial on a CPU tensor",
        "Given a CUDA generator and CPU tensors, `binomial` launches a GPU kernel on the host's "
        "memory, so the call is never made.",
    ),
)


def exemption(kernels: str, subject: str) -> Exemption | None:
    """The fault of these kernels that concerns `subject`, if there is one."""
    own = (each for each in EXEMPTIONS if each.kernels == kernels)
    return next((each for each in own if re.fullmatch(each.subject, subject)), None)
