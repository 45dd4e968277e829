#ifndef XLA_TORCH_XLA_CSRC_RNG_OPERATORS_CHECKS_H_
#define XLA_TORCH_XLA_CSRC_RNG_OPERATORS_CHECKS_H_

// PyTorch.
#include <ATen/core/Tensor.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/backend.h"
#include "torch_xla/csrc/rng/operators/distributions.h"

namespace torch_xla::rng {

// What the kernels share in checking their arguments.

// Checking the values of a tensor means running the graph so far and waiting
// for it, in the middle of a step. So it is done only on request, by `check`,
// which gets a copy on the CPU.
template <typename Check>
void CheckValues(const at::Tensor& tensor, const Check& check) {
  if (GetFlag("XLA_RNG_CHECK_VALUES")) {
    check(tensor.cpu());
  }
}

inline bool All(const at::Tensor& condition) {
  return condition.all().item<bool>();
}

// For the parameter of `op`, a distribution of numbers that are not negative.
inline void CheckParameter(const char* op, const at::Tensor& input) {
  CheckFloating(op, input.scalar_type());
  CheckValues(input, [&](const at::Tensor& values) {
    TORCH_CHECK(All(values.ge(0)), op, " expects a non-negative input");
  });
}

// Like other binary operators, these take a scalar tensor from the CPU.
inline at::Tensor MoveScalar(const at::Tensor& tensor, c10::Device device) {
  return tensor.dim() == 0 && tensor.is_cpu() ? tensor.to(device) : tensor;
}

inline c10::Device CommonDevice(const at::Tensor& a, const at::Tensor& b) {
  return a.is_xla() ? a.device() : b.device();
}

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_OPERATORS_CHECKS_H_
