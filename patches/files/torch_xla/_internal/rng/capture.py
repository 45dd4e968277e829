"""Draws in code that is traced once and run many times.

See Note [Capturing draws] in torch_xla/csrc/rng/state/capture.h.
"""

import functools
from typing import (Any, Iterable, List, NamedTuple, Optional, Tuple)

import torch

from .. import rng_native
from . import device_module
from .torch_patches import Function


class Place(NamedTuple):
  """A state, in terms that hold for every run of the captured code.

  It lies `offset` words after the state that the generator with the id `source`
  has when the run starts. If `source` is 0, it is `seed` and `offset`.
  """
  source: int
  seed: int
  offset: int


def move(generator: torch.Generator, seed: int, offset: int) -> None:
  generator.manual_seed(seed).set_offset(offset % 2**64)


class Use(NamedTuple):
  """A generator that captured code drew from or moved."""
  generator: torch.Generator
  source: int
  # The graph input from which draws read its state. None if none does.
  state: Any
  # Where a run leaves it.
  end: Place

  @property
  def increment(self) -> int:
    """How far each run advances the generator."""
    if self.end.source != self.source:
      raise RuntimeError(
          'This code is traced once and run many times, and cannot leave a '
          "generator reseeded or with another's state. Do that outside of it, "
          'or inside torch.random.fork_rng().')
    return self.end.offset

  def next_state(self) -> torch.Tensor:
    """Advances the generator by one run, and returns that run's `state`."""
    return rng_native.upload_state(self.generator, self.increment,
                                   self.state.device)


class Capture:
  """A block that moves no generator, and notes what it would have done.

  Args:
    states: Generators whose draws start at a given state on the device.
  """

  def __init__(
      self, states: Iterable[Tuple[torch.Generator,
                                   torch.Tensor]] = ()) -> None:
    self._states = states

  def __enter__(self) -> 'Capture':
    # One that is made later would start from a seed that the block has set.
    for index in range(device_module.device_count()):
      rng_native.default_generator(index)
    self._native = rng_native.Capture()
    try:
      for generator, state in self._states:
        self._native.bind(generator, state)
    except BaseException:
      self._native.end()
      raise
    return self

  def __exit__(self, *_: Any) -> None:
    self._native.end()

  def place_of(self, generator: torch.Generator) -> Place:
    return Place(*self._native.place_of(generator))

  def draws(self) -> List[Place]:
    """Where each draw started."""
    return [Place(*place) for place in self._native.draws()]

  def uses(self) -> List[Use]:
    return [
        Use(generator, source, state, Place(*end))
        for generator, source, state, end in self._native.uses()
        if state is not None or end != (source, 0, 0)
    ]

  def effect(self) -> Optional[Tuple[List[Place], List[Tuple[int, Place]]]]:
    """What the block has done so far, for comparing. None if nothing."""
    draws, ends = self.draws(), [(use.source, use.end) for use in self.uses()]
    return (draws, ends) if draws or ends else None


def check_repeats(first: Any, second: Any) -> None:
  """Raises unless two traces of a loop's body had the same effect."""
  if first != second:
    raise RuntimeError(
        'The body of this loop is traced and not run for each iteration, so it '
        'must draw and seed in the same way every time. It did not: it may '
        'take a seed from a Python counter, call seed(), or keep a seed that '
        'it changes later. Seed before the loop, or use a Python loop.')


class UsesGenerators(Exception):
  """Raised by a function that `only_if_pure` has wrapped."""


def only_if_pure(function: Function) -> Function:
  """`function`, which raises `UsesGenerators` instead of drawing or seeding."""

  @functools.wraps(function)
  def wrapper(*args: Any, **kwargs: Any) -> Any:
    with Capture() as capture:
      result = function(*args, **kwargs)
    if capture.effect():
      raise UsesGenerators
    return result

  return wrapper
