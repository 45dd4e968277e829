#include <memory>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/operators/run_tracer.h"
#include "torch_xla/csrc/xla_rng_backend.h"

namespace torch_xla::rng {

at::Tensor TraceBatchRow(const DrawSpec& batch, uint64_t distance,
                         at::TensorList operands, c10::ScalarType dtype,
                         int64_t row) {
  static thread_local std::weak_ptr<torch::lazy::Node> last;
  torch::lazy::NodePtr node = MakeDrawNode(batch, distance, operands);
  if (const torch::lazy::NodePtr other = last.lock();
      other && other->hash() == node->hash() &&
      other->operands() == node->operands()) {
    node = other;
  }
  last = node;
  return MakeResults(node, {static_cast<size_t>(row)}, operands[0], dtype)[0];
}

}  // namespace torch_xla::rng
