"""The `cuda` profile: CUDA's very numbers and offsets."""

from .requirement import by_id

REQUIREMENTS = by_id()
