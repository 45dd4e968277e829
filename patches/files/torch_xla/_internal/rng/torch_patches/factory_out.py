"""Keeps three `out=` forms of `rand` and `randn` working from torch 2.10 on.

Functionalization refuses them once XLA has a kernel for them. Needless once
they have functionalization kernels of their own.
"""

import functools

import torch

from . import ATEN, has_kernel


def apply() -> None:
  aten = torch.ops.aten
  for op in (aten.rand.generator_out, aten.randn.out, aten.randn.generator_out):
    if not has_kernel(op.name(), 'Functionalize'):
      composite = torch._C.DispatchKey.CompositeImplicitAutograd
      ATEN.impl(op, functools.partial(op._op_dk, composite), 'Functionalize')
