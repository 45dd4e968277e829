// PyTorch/XLA.
#include "torch_xla/csrc/rng/operators/kernels.h"
#include "torch_xla/csrc/rng/operators/trace.h"

namespace torch_xla::rng::kernels {

at::Tensor rand(at::IntArrayRef size, OptionalGenerator generator,
                std::optional<at::ScalarType> dtype,
                std::optional<at::Layout> layout,
                std::optional<at::Device> device) {
  const Output output(size, dtype, layout, device);
  return Sample(Uniform(output.storage_type, 0, 1), output, generator)[0];
}

at::Tensor randn(at::IntArrayRef size, OptionalGenerator generator,
                 std::optional<at::ScalarType> dtype,
                 std::optional<at::Layout> layout,
                 std::optional<at::Device> device) {
  const Output output(size, dtype, layout, device);
  return Sample(Normal(output.storage_type, 0, 1), output, generator)[0];
}

}  // namespace torch_xla::rng::kernels
