#include "torch_xla/csrc/rng/operators/dynamic_shapes.h"

// PyTorch.
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/expand_copy.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/backend.h"

namespace torch_xla::rng {
namespace {

bool IsDynamic(c10::SymIntArrayRef sizes) {
  return !c10::asIntArrayRefSlowOpt(sizes).has_value();
}

// Runs the graph that computes them.
std::vector<int64_t> TrueSizes(c10::SymIntArrayRef sizes) {
  std::vector<int64_t> values;
  for (const c10::SymInt& size : sizes) {
    values.push_back(size.is_heap_allocated() ? size.toSymNode()->int_()
                                              : size.expect_int());
  }
  return values;
}

}  // namespace

at::Tensor StaticShapes::Fix(const at::Tensor& tensor) {
  if (!IsDynamic(tensor.sym_sizes())) {
    return tensor;
  }
  dynamic_.push_back(tensor);
  // Reading `tensor` itself would turn it into a parameter of later graphs, and
  // not every backend takes dynamic ones.
  return Upload(tensor.clone().cpu(), tensor.device());
}

std::vector<int64_t> StaticShapes::Fix(c10::SymIntArrayRef sizes) {
  if (IsDynamic(sizes)) {
    dynamic_.push_back(at::empty_symint(sizes, at::kXLA));
  }
  return TrueSizes(sizes);
}

at::Tensor StaticShapes::Restore(const at::Tensor& result) const {
  for (const at::Tensor& like : dynamic_) {
    const std::vector<int64_t> sizes = TrueSizes(like.sym_sizes());
    if (result.sym_sizes() != c10::fromIntArrayRefSlow(sizes)) {
      continue;
    }
    const std::vector<int64_t> bounds = GetBounds(like);
    std::vector<int64_t> padding;
    for (size_t i = sizes.size(); i-- > 0;) {
      padding.insert(padding.end(), {0, bounds[i] - sizes[i]});
    }
    return at::expand_copy_symint(at::constant_pad_nd(result, padding),
                                  like.sym_sizes());
  }
  return result;
}

}  // namespace torch_xla::rng
