#ifndef XLA_TORCH_XLA_CSRC_RNG_OPERATORS_INDEX_KERNELS_H_
#define XLA_TORCH_XLA_CSRC_RNG_OPERATORS_INDEX_KERNELS_H_

// PyTorch/XLA.
#include "torch_xla/csrc/rng/operators/kernels.h"

namespace torch_xla::rng::kernels {

at::Tensor randperm(int64_t n, OptionalGenerator generator,
                    std::optional<at::ScalarType> dtype,
                    std::optional<at::Layout> layout,
                    std::optional<at::Device> device);
at::Tensor multinomial(const at::Tensor& self, int64_t num_samples,
                       bool replacement, OptionalGenerator generator);

}  // namespace torch_xla::rng::kernels

#endif  // XLA_TORCH_XLA_CSRC_RNG_OPERATORS_INDEX_KERNELS_H_
