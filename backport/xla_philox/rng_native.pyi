"""Built from csrc/. The functions are listed in the series' python_bindings.cpp."""

from typing import Any

def __getattr__(name: str) -> Any: ...
