"""Built from csrc/. The functions are listed in the series' csrc/rng/python."""

from typing import Any

def __getattr__(name: str) -> Any: ...
