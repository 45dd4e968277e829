"""Makes `dropout` on XLA call `native_dropout`, which has CUDA's mask.

Needless once `is_fused_kernel_acceptable` lists XLA, both in ATen's Dropout.cpp
and in functorch's PyTorchOperatorHacks.cpp.
"""

from ... import rng_native


def apply() -> None:
  rng_native.use_native_dropout()
