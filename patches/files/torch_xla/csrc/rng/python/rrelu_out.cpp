#include <optional>

// PyTorch.
#include <ATen/native/Resize.h>
#include <ATen/ops/rrelu_with_noise.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/python/amend_kernel.h"
#include "torch_xla/csrc/rng/python/bindings.h"

namespace torch_xla::rng {
namespace {

bool RreluOut(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  if (FindXlaTensor(op, stack) == nullptr) {
    return false;
  }
  at::Tensor self, noise, out;
  at::Scalar lower, upper;
  bool training;
  std::optional<at::Generator> generator;
  torch::jit::pop(stack, self, noise, lower, upper, training, generator, out);
  const at::Tensor result =
      at::rrelu_with_noise(self, noise, lower, upper, training, generator);
  at::native::resize_output(out, result.sizes());
  torch::jit::push(stack, out.copy_(result));
  return true;
}

const RegisterBindings kRreluOut([](py::module_ m) {
  m.def("functionalize_rrelu_out", [] {
    Amend(c10::DispatchKey::Functionalize, "rrelu_with_noise.out", RreluOut);
  });
});

}  // namespace
}  // namespace torch_xla::rng
