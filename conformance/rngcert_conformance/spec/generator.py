"""The methods of `torch.Generator`."""

from .requirement import Requirement, by_id

REQUIREMENTS = by_id(
    Requirement(
        "GEN-01",
        "A generator can be made",
        "`torch.Generator(device)` returns a `torch.Generator` of that device type, whose seed is "
        "67280421310721.",
        "core",
        cpu="Does so.",
        cuda="Does so.",
    ),
)
