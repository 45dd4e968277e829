#ifndef XLA_TORCH_XLA_CSRC_RNG_OPERATORS_DYNAMIC_SHAPES_H_
#define XLA_TORCH_XLA_CSRC_RNG_OPERATORS_DYNAMIC_SHAPES_H_

#include <cstdint>
#include <tuple>
#include <vector>

// PyTorch.
#include <ATen/core/Tensor.h>

// A draw's values and how far it moves the generator depend on its true size,
// which for a bounded dynamic shape only the device knows. So that size is read
// back, the draw is made for it, and the result gets the dynamic shape again.
namespace torch_xla::rng {

class StaticShapes {
 public:
  // An argument with its true sizes.
  at::Tensor Fix(const at::Tensor& tensor);
  std::vector<int64_t> Fix(c10::SymIntArrayRef sizes);
  template <typename Other>
  const Other& Fix(const Other& other) {
    return other;
  }

  // A result with the dynamic shape of an argument whose true sizes it has.
  at::Tensor Restore(const at::Tensor& result) const;
  std::tuple<at::Tensor, at::Tensor> Restore(
      const std::tuple<at::Tensor, at::Tensor>& results) const {
    return {Restore(std::get<0>(results)), Restore(std::get<1>(results))};
  }

  bool any_dynamic() const { return !dynamic_.empty(); }

 private:
  std::vector<at::Tensor> dynamic_;
};

// Calls a kernel, whose arguments may have dynamic shapes.
template <typename Kernel, typename... Args>
auto Call(Kernel kernel, const Args&... args) {
  StaticShapes shapes;
  return shapes.Restore(kernel(shapes.Fix(args)...));
}

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_OPERATORS_DYNAMIC_SHAPES_H_
