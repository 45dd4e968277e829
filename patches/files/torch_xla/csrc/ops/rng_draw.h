#ifndef XLA_TORCH_XLA_CSRC_OPS_RNG_DRAW_H_
#define XLA_TORCH_XLA_CSRC_OPS_RNG_DRAW_H_

#include <cstdint>
#include <string>

// PyTorch/XLA.
#include "torch_xla/csrc/ir.h"
#include "torch_xla/csrc/rng/spec/draw_spec.h"

namespace torch_xla {

// Any random operator. It starts `distance` words after the generator state
// that is its first operand.
class RngDraw : public XlaNode {
 public:
  RngDraw(torch::lazy::OpList operands, const rng::DrawSpec& draw,
          uint64_t distance);

  XlaOpVector Lower(LoweringContext* context) const override;
  torch::lazy::NodePtr Clone(torch::lazy::OpList operands) const override;
  std::string ToString() const override;

 private:
  RngDraw(torch::lazy::OpList operands, const rng::DrawSpec& draw,
          uint64_t distance, const std::vector<xla::Shape>& results);

  const rng::DrawSpec draw_;
  const uint64_t distance_;
};

}  // namespace torch_xla

#endif  // XLA_TORCH_XLA_CSRC_OPS_RNG_DRAW_H_
