"""Draws that fill each row of a tensor from a generator of its own.

Each function gives the values and offsets of the loop

    for i in range(len(tensor)):
      tensor[i].op_(..., generator=generators.get(i))

but traces one operation, whose graph is the same whichever rows are seeded.
`generators` maps rows to XLA generators, or has an entry for every row. A row
with none, or with None, draws from the default generator.
"""

import operator
from typing import List, Mapping, Optional, Sequence, Union

import torch

from .. import rng_native

Generators = Union[Mapping[int, Optional[torch.Generator]],
                   Sequence[Optional[torch.Generator]]]


def _by_row(tensor: torch.Tensor,
            generators: Generators) -> List[Optional[torch.Generator]]:
  if tensor.dim() == 0:
    raise ValueError('Expected a tensor with rows, but got a scalar')
  if tensor.requires_grad and torch.is_grad_enabled():
    raise ValueError('Cannot fill a tensor that requires grad')
  rows = len(tensor)
  if isinstance(generators, Mapping):
    by_row: List[Optional[torch.Generator]] = [None] * rows
    for row, generator in generators.items():
      if not 0 <= operator.index(row) < rows:
        raise IndexError(f'Got a generator for row {row} of {rows} rows')
      by_row[row] = generator
  else:
    by_row = list(generators)
    if len(by_row) != rows:
      raise ValueError(f'Got {len(by_row)} generators for {rows} rows')
  for row, generator in enumerate(by_row):
    if not (generator is None or isinstance(generator, torch.Generator)):
      raise TypeError(f'Expected a torch.Generator or None for row {row}, but '
                      f'got {type(generator).__name__}')
  return by_row


@torch.compiler.disable
def batched_uniform_(tensor: torch.Tensor,
                     generators: Generators,
                     a: float = 0.0,
                     b: float = 1.0) -> torch.Tensor:
  """Fills each row as `uniform_(a, b)` would with that row's generator."""
  rows = _by_row(tensor, generators)
  return tensor.copy_(rng_native.uniform_rows(tensor, rows, a, b))


@torch.compiler.disable
def batched_normal_(tensor: torch.Tensor,
                    generators: Generators,
                    mean: float = 0.0,
                    std: float = 1.0) -> torch.Tensor:
  """Fills each row as `normal_(mean, std)` would with that row's generator."""
  rows = _by_row(tensor, generators)
  return tensor.copy_(rng_native.normal_rows(tensor, rows, mean, std))


@torch.compiler.disable
def batched_exponential_(tensor: torch.Tensor,
                         generators: Generators,
                         lambd: float = 1.0) -> torch.Tensor:
  """Fills each row as `exponential_(lambd)` would with that row's generator."""
  rows = _by_row(tensor, generators)
  return tensor.copy_(rng_native.exponential_rows(tensor, rows, lambd))
