"""A default generator's state as one integer, as `xm.get_rng_state` has it.

It is `offset << 64 | seed`. So any integer below 2^64, be it a seed or a state
saved before offsets existed, means that seed at offset 0.
"""

import contextlib
import operator
from typing import Any

import torch

from .. import rng_native
from .device_module import Device, default_generator, index_of
from .seeding import Fork


@torch.compiler.disable
def get_state(device: Device = None) -> int:
  seed, offset = rng_native.save_state(default_generator(device))
  return offset << 64 | seed


@torch.compiler.disable
def set_state(state: int, device: Device = None) -> None:
  state = operator.index(state)
  if not -2**63 <= state < 2**128:
    raise ValueError(f'{state} is neither a seed nor an XLA RNG state')
  if state < 0:
    state += 2**64  # As in torch.manual_seed.
  offset, seed = divmod(state, 2**64)
  rng_native.load_state(default_generator(device), seed, offset)


def manual_seed(seed: int, device: Device = None) -> None:
  default_generator(device).manual_seed(operator.index(seed))


@torch.compiler.disable
def fork(device: Device = None, enabled: bool = True) -> Any:
  """Unlike saving and setting the state, this does not count as setting it."""
  return Fork([index_of(device)]) if enabled else contextlib.nullcontext()
