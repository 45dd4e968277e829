#ifndef XLA_TORCH_XLA_CSRC_RNG_PYTHON_TORCH_PATCHES_H_
#define XLA_TORCH_XLA_CSRC_RNG_PYTHON_TORCH_PATCHES_H_

namespace torch_xla::rng {

// The changes to PyTorch that Python cannot make. Only
// torch_xla/_internal/rng/torch_hooks.py calls these, and it says why. Other
// devices keep the kernels that PyTorch has.

void ExtendGeneratorConstructor();
void CheckOutFirst();
void FunctionalizeRreluOut();
void UseNativeDropout();

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_PYTHON_TORCH_PATCHES_H_
