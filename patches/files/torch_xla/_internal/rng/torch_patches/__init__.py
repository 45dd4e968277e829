"""Everything that torch_xla changes in torch at run time for random numbers.

Each module makes up for one thing that torch lacks, and says what change to
pytorch/pytorch would make it needless. Where a trial can show that torch has
that change, the module does nothing. The others are harmless then.
"""

import functools
import importlib
import inspect
import types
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


def wrap(function: Any, decorator: Function) -> None:
  """Decorates a function that has no closure, in place.

  It stays the same object, so this reaches code that has imported it by name,
  and it still pickles.
  """
  function = inspect.unwrap(function)
  original = types.FunctionType(function.__code__, function.__globals__)
  original.__defaults__ = function.__defaults__
  original.__kwdefaults__ = function.__kwdefaults__

  def forward(*args: Any, _wrapper: Function, **kwargs: Any) -> Any:
    return _wrapper(*args, **kwargs)

  function.__code__ = forward.__code__
  function.__defaults__ = None
  function.__kwdefaults__ = {'_wrapper': decorator(original)}
  function.__wrapped__ = original
