"""The bindings in torch_xla/csrc/rng/python."""

from typing import Any

import _XLAC


def __getattr__(name: str) -> Any:
  return getattr(_XLAC._rng, name)
