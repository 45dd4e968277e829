"""Lets `torch.Generator` take an XLA device.

A subclass would not do: pickling and the dispatcher need the type itself.
Needless once the constructor asks XLAHooksInterface, as it does from 2.10.
"""

import torch

from ... import rng_native
from . import passes


def apply() -> None:
  if not passes(lambda: torch.Generator('xla')):
    rng_native.extend_generator_constructor()
