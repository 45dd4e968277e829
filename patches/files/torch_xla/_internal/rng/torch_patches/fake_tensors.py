"""Lets Dynamo trace draws on XLA without really drawing.

Needless once `FakeTensor` gives an XLA device with no index the current one, as
it does on listed devices, and the three operators below have meta kernels.
"""

import functools
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor

from .. import device_module
from . import ATEN, Function, has_kernel


def _indexing_xla(new: Function) -> Function:
  """A real tensor's device always has an index, and `xla` is not `xla:0`."""

  @functools.wraps(new)
  def wrapper(*args: Any, **kwargs: Any) -> FakeTensor:
    tensor = new(*args, **kwargs)
    if tensor.fake_device.type == 'xla' and tensor.fake_device.index is None:
      tensor.fake_device = torch.device('xla', device_module.current_device())
    return tensor

  return staticmethod(wrapper)


@torch.compiler.disable
def _broadcast(*args: Any, generator: Any = None) -> torch.Tensor:
  tensors = [arg for arg in args if isinstance(arg, torch.Tensor)]
  return tensors[0].new_empty(
      torch.broadcast_shapes(*(x.shape for x in tensors)))


def apply() -> None:
  FakeTensor.__new__ = _indexing_xla(  # type: ignore[method-assign]
      FakeTensor.__new__)
  for op in ('aten::_sample_dirichlet', 'aten::_standard_gamma',
             'aten::binomial'):
    if not has_kernel(op, 'Meta'):
      ATEN.impl(op, _broadcast, 'Meta')
