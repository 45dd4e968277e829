"""Draws in code that is traced once and run many times.

See Note [Capturing draws] in torch_xla/csrc/rng/capture.h.
"""

import contextlib
from typing import Iterable, Iterator, List, NamedTuple, Tuple

import torch

import torch_xla

from .. import rng_native


class Use(NamedTuple):
  """A generator that captured code drew from."""
  generator: torch.Generator
  # The graph input from which the draws read its state.
  state: torch.Tensor
  increment: int

  def next_state(self) -> torch.Tensor:
    """Advances the generator by one run, and returns that run's `state`."""
    return rng_native.upload_state(self.generator, self.increment,
                                   self.state.device)


@contextlib.contextmanager
def capture(states: Iterable[Tuple[torch.Generator,
                                   torch.Tensor]] = ()) -> Iterator[List[Use]]:
  """Captures the draws of a block, which then leaves generators as they were.

  Args:
    states: Generators whose draws start at a given state on the device.

  Yields:
    A list that is filled when the block ends.
  """
  uses: List[Use] = []
  native = rng_native.Capture(torch_xla.device())
  try:
    for generator, state in states:
      native.bind(generator, state)
    yield uses
  except BaseException:
    with contextlib.suppress(RuntimeError):  # The first error says more.
      native.end()
    raise
  uses.extend(Use(*use) for use in native.end())
