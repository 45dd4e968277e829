"""The numbered requirements. Importing this package does not import torch."""

from . import cuda, devices, execution, generator, ops, philox, seeding, statistics
from .exemptions import EXEMPTIONS, exemption
from .requirement import FEATURES, PROFILES, Requirement, by_id

__all__ = [
    "EXEMPTIONS",
    "FEATURES",
    "PROFILES",
    "REQUIREMENTS",
    "SECTIONS",
    "Requirement",
    "exemption",
]

SECTIONS: dict[str, dict[str, Requirement]] = {
    "The generator": generator.REQUIREMENTS,
    "Seed and offset": philox.REQUIREMENTS,
    "The default generator": seeding.REQUIREMENTS,
    "Random ops": ops.REQUIREMENTS,
    "Statistics": statistics.REQUIREMENTS,
    "Execution": execution.REQUIREMENTS,
    "Devices and rows": devices.REQUIREMENTS,
    "CUDA's numbers": cuda.REQUIREMENTS,
}

REQUIREMENTS: dict[str, Requirement] = by_id(
    *(requirement for section in SECTIONS.values() for requirement in section.values())
)
