#ifndef XLA_TORCH_XLA_CSRC_RNG_REGISTRATION_H_
#define XLA_TORCH_XLA_CSRC_RNG_REGISTRATION_H_

namespace torch_xla::rng {

// Registers the XLA kernels of all random operators. Only the first call
// counts.
void RegisterKernels();

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_REGISTRATION_H_
