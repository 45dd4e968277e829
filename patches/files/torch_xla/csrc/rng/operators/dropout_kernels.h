#ifndef XLA_TORCH_XLA_CSRC_RNG_OPERATORS_DROPOUT_KERNELS_H_
#define XLA_TORCH_XLA_CSRC_RNG_OPERATORS_DROPOUT_KERNELS_H_

// PyTorch/XLA.
#include "torch_xla/csrc/rng/operators/kernels.h"

namespace torch_xla::rng::kernels {

TensorPair native_dropout(const at::Tensor& input, double p,
                          std::optional<bool> train);
// `p` is the probability to keep.
TensorPair fused_dropout(const at::Tensor& self, double p,
                         OptionalGenerator generator);
at::Tensor native_dropout_backward(const at::Tensor& grad_output,
                                   const at::Tensor& mask, double scale);

// Returns the output and the new noise.
TensorPair rrelu_with_noise(const at::Tensor& self, const at::Tensor& noise,
                            const at::Scalar& lower, const at::Scalar& upper,
                            bool training, OptionalGenerator generator);

}  // namespace torch_xla::rng::kernels

#endif  // XLA_TORCH_XLA_CSRC_RNG_OPERATORS_DROPOUT_KERNELS_H_
