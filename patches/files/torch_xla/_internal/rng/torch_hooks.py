"""Tells the parts of torch that know a fixed list of devices about XLA."""

import contextlib
import functools
import inspect
from typing import Any, Callable, Iterator

import torch

from .. import rng_native
from . import device_module, functional


def _seeding_xla(seed_other: Callable[[int], None]) -> Callable[..., None]:

  @functools.wraps(seed_other)
  def wrapper(seed: int) -> None:
    device_module.manual_seed_all(seed)
    seed_other(seed)

  return wrapper


def _forking_xla(fork_rng: Callable[..., Any]) -> Callable[..., Any]:
  signature = inspect.signature(fork_rng)

  @functools.wraps(fork_rng)
  @contextlib.contextmanager
  def wrapper(*args: Any, **kwargs: Any) -> Iterator[None]:
    given = signature.bind(*args, **kwargs).arguments
    device_type = torch.device(given.get('device_type') or 'cuda').type
    forked = given.get('enabled', True) and device_type not in ('xla', 'meta')
    # Code that names neither devices nor their type means all accelerators.
    # Other code did not ask for XLA's draws to be undone, but must not be
    # surprised by torch.manual_seed reaching XLA.
    bare = given.get('devices') is None and 'device_type' not in given
    state = rng_native.DefaultGeneratorsState()
    try:
      with fork_rng(*args, **kwargs):
        yield
    finally:
      if forked and (bare or state.was_seeded()):
        state.restore()

  return wrapper


def install() -> None:
  if getattr(torch, 'xla', None) is device_module:  # After a reload.
    return
  torch._register_device_module('xla', device_module)
  # torch.manual_seed and torch.seed both end in this function, which they look
  # up at each call, however they themselves were imported.
  torch.random._seed_custom_device = _seeding_xla(
      torch.random._seed_custom_device)
  torch.random.fork_rng = _forking_xla(torch.random.fork_rng)
  functional.register()
