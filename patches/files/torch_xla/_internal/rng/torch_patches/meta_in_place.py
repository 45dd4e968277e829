"""Lets the meta kernels of four more in-place operators take a generator.

Needless once their decompositions ignore it; see meta_exponential.py.
"""

import torch

from .meta_exponential import ignore_generator


def apply() -> None:
  ignore_generator('cauchy_')
  ignore_generator('geometric_', 0.5)
  ignore_generator('log_normal_')
  ignore_generator('rrelu_with_noise_', torch.empty(1, device='meta'))
