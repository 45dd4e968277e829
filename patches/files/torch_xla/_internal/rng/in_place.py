"""Changes a function of torch's without replacing it."""

import inspect
import types
from typing import Any

from .torch_patches import Function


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
