"""Everything that torch_xla changes in torch at run time for random numbers.

Each module makes up for one thing that torch lacks, and says what change to
pytorch/pytorch would make it needless. Where a trial can show that torch has
that change, the module does nothing. The others are harmless then.
"""

import functools
import importlib
import warnings
from typing import Any, Callable

import torch

Function = Callable[..., Any]

ATEN = torch.library.Library('aten', 'IMPL')


@functools.cache
def install(name: str) -> None:
  """Applies the module of that name, once."""
  with warnings.catch_warnings():
    warnings.filterwarnings('ignore', '(?s).*Overriding a previously')
    importlib.import_module(f'{__name__}.{name}').apply()


def passes(trial: Callable[[], Any]) -> bool:
  """Whether `trial` returns a true value, and does not raise."""
  try:
    return bool(trial())
  except Exception:
    return False


def has_kernel(op: str, key: str) -> bool:
  return torch._C._dispatch_has_kernel_for_dispatch_key(op, key)
