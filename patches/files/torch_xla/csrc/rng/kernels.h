#ifndef XLA_TORCH_XLA_CSRC_RNG_KERNELS_H_
#define XLA_TORCH_XLA_CSRC_RNG_KERNELS_H_

#include <cstdint>
#include <optional>
#include <tuple>

// PyTorch.
#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

// The random operators that are more than a distribution and a shape. They have
// ATen's functional signatures, and expect an XLA generator or none.
namespace torch_xla::rng::kernels {

using OptionalGenerator = std::optional<at::Generator>;
using TensorPair = std::tuple<at::Tensor, at::Tensor>;

at::Tensor bernoulli(const at::Tensor& self, OptionalGenerator generator);
at::Tensor bernoulli_tensor(const at::Tensor& self, const at::Tensor& p,
                            OptionalGenerator generator);

at::Tensor normal_tensor_float(const at::Tensor& mean, double std,
                               OptionalGenerator generator);
at::Tensor normal_float_tensor(double mean, const at::Tensor& std,
                               OptionalGenerator generator);
at::Tensor normal_tensor_tensor(const at::Tensor& mean, const at::Tensor& std,
                                OptionalGenerator generator);

at::Tensor multinomial(const at::Tensor& self, int64_t num_samples,
                       bool replacement, OptionalGenerator generator);

at::Tensor poisson(const at::Tensor& self, OptionalGenerator generator);
at::Tensor binomial(const at::Tensor& count, const at::Tensor& prob,
                    OptionalGenerator generator);
at::Tensor standard_gamma(const at::Tensor& self, OptionalGenerator generator);
at::Tensor sample_dirichlet(const at::Tensor& self,
                            OptionalGenerator generator);

// Composite, and for tensors on any device.
at::Tensor dropout(const at::Tensor& input, double p, bool train);
TensorPair native_dropout(const at::Tensor& input, double p,
                          std::optional<bool> train);
// `p` is the probability to keep.
TensorPair fused_dropout(const at::Tensor& self, double p,
                         OptionalGenerator generator);
at::Tensor native_dropout_backward(const at::Tensor& grad_output,
                                   const at::Tensor& mask, double scale);

TensorPair rrelu_with_noise_functional(const at::Tensor& self,
                                       const at::Tensor& noise,
                                       const at::Scalar& lower,
                                       const at::Scalar& upper, bool training,
                                       OptionalGenerator generator);
at::Tensor rrelu_with_noise(const at::Tensor& self, const at::Tensor& noise,
                            const at::Scalar& lower, const at::Scalar& upper,
                            bool training, OptionalGenerator generator);

}  // namespace torch_xla::rng::kernels

#endif  // XLA_TORCH_XLA_CSRC_RNG_KERNELS_H_
