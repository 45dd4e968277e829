#ifndef XLA_TORCH_XLA_CSRC_RNG_OPERATORS_COUNT_KERNELS_H_
#define XLA_TORCH_XLA_CSRC_RNG_OPERATORS_COUNT_KERNELS_H_

// PyTorch/XLA.
#include "torch_xla/csrc/rng/operators/kernels.h"

namespace torch_xla::rng::kernels {

at::Tensor poisson(const at::Tensor& self, OptionalGenerator generator);
at::Tensor binomial(const at::Tensor& count, const at::Tensor& prob,
                    OptionalGenerator generator);

}  // namespace torch_xla::rng::kernels

#endif  // XLA_TORCH_XLA_CSRC_RNG_OPERATORS_COUNT_KERNELS_H_
