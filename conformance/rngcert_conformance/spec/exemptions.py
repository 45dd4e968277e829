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
    #: The first version of torch that is known not to have it.
    mended: tuple[int, int] | None = None


_NORMAL = "(randn|normal_?)"

EXEMPTIONS = (
    Exemption(
        "cpu",
        ("STAT-04", "STAT-16"),
        rf"rate of {_NORMAL}-(bfloat16 beyond 2\^-(9|11)|float16 beyond 2\^-(11|13))"
        rf"|tail of {_NORMAL}-(bfloat16 beyond 2\^-(13|15|17|19)|float16 beyond 2\^-(15|17|19))",
        "Before torch 2.13, the CPU makes 16-bit normals from 16-bit uniforms, so they thin out "
        "and end at 3.3 deviations in `bfloat16` and at 3.9 in `float16`.",
        mended=(2, 13),
    ),
    Exemption(
        "cuda",
        ("PHX-04",),
        "offset after a refused state",
        "CUDA's `set_state` zeroes the offset before it refuses a state.",
    ),
    Exemption(
        "cuda",
        (
            *("SEED-04", "OP-07", "OP-22", "OP-23", "OP-28"),
            *("STAT-07", "STAT-08", "STAT-16", "STAT-18"),
        ),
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
    Exemption(
        "cuda",
        ("STAT-17",),
        "many classes in multinomial-replacement-b?float16",
        "CUDA's `multinomial` with replacement sums the weights in their own dtype, so in 16 bits "
        "it cannot reach most of many classes.",
    ),
    Exemption(
        "cuda",
        ("OP-29",),
        "far ends of geometric_-int64",
        "CUDA's `geometric_` rounds 1 - p to `float32` unless the tensor is `float64`, so a tiny "
        "p gives negative counts.",
    ),
)


def exemption(kernels: str, torch_version: tuple[int, ...], subject: str) -> Exemption | None:
    """The fault of these kernels that concerns `subject`, if there is one."""
    for each in EXEMPTIONS:
        present = each.kernels == kernels and not (each.mended and torch_version >= each.mended)
        if present and re.fullmatch(each.subject, subject):
            return each
    return None
