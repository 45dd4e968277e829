"""The numbered requirements. Importing this package does not import torch."""

from . import cuda, generator
from .requirement import FEATURES, PROFILES, Requirement, by_id

__all__ = ["FEATURES", "PROFILES", "REQUIREMENTS", "SECTIONS", "Requirement"]

SECTIONS: dict[str, dict[str, Requirement]] = {
    "The generator": generator.REQUIREMENTS,
    "CUDA's numbers": cuda.REQUIREMENTS,
}

REQUIREMENTS: dict[str, Requirement] = by_id(
    *(requirement for section in SECTIONS.values() for requirement in section.values())
)
