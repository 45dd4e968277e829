"""Generators that the layers of `scan_layers` hold."""

import copy
import itertools
from typing import Any, Dict, Iterable, List, Optional, Tuple

import torch

from .. import rng_native


def copy_sharing(
    layer: torch.nn.Module,
    memo: Optional[Dict[int, Any]] = None) -> Tuple[torch.nn.Module, List[int]]:
  """A deep copy that shares the original's XLA generators, and their ids."""
  memo = memo or {}
  result, ids = copy.deepcopy(layer, memo), []
  # That is where deepcopy lists the objects that it has copied.
  for original in memo.get(id(memo), ()):
    if isinstance(original, torch.Generator) and original.device.type == 'xla':
      memo[id(original)].graphsafe_set_state(original)
      ids.append(rng_native.state_id(original))
  return result, ids


def check_shared(layers: Iterable[torch.nn.Module], ids: List[int]) -> None:
  """Raises if the first layer has generators and another has not the same."""
  for layer in layers if ids else ():
    tensors = itertools.chain(layer.parameters(), layer.buffers())
    if copy_sharing(layer,
                    {id(tensor): tensor for tensor in tensors})[1] != ids:
      raise ValueError(
          'scan_layers traces only the first layer, so the layers cannot each '
          'have a generator of their own. Give them all the same one.')
