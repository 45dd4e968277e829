#include "torch_xla/csrc/ops/rng_draw.h"

#include <sstream>
#include <tuple>
#include <type_traits>
#include <vector>

// PyTorch.
#include <torch/csrc/lazy/core/hash.h>

// OpenXLA.
#include "xla/shape_util.h"

// PyTorch/XLA.
#include "torch_xla/csrc/dtype.h"
#include "torch_xla/csrc/lowering_context.h"
#include "torch_xla/csrc/rng/lowering/draw_builder.h"

namespace torch_xla {
namespace {

torch::lazy::OpKind DrawOpKind() {
  static const torch::lazy::OpKind kind =
      torch::lazy::OpKind::Get("xla::rng_draw");
  return kind;
}

torch::lazy::hash_t HashDraw(const rng::DrawSpec& draw, uint64_t distance) {
  const auto hashable = [](const auto& field) {
    if constexpr (std::is_enum_v<std::decay_t<decltype(field)>>) {
      return static_cast<int>(field);
    } else {
      return field;
    }
  };
  return std::apply(
      [&](const auto&... fields) {
        return torch::lazy::MHash(distance, hashable(fields)...);
      },
      draw.Tie());
}

xla::Shape NodeShape(const std::vector<xla::Shape>& results) {
  return results.size() == 1 ? results[0]
                             : xla::ShapeUtil::MakeTupleShape(results);
}

}  // namespace

RngDraw::RngDraw(torch::lazy::OpList operands, const rng::DrawSpec& draw,
                 uint64_t distance)
    : RngDraw(operands, draw, distance,
              rng::GetResultShapes(draw, XlaTypeFromTorchType(draw.dtype))) {}

RngDraw::RngDraw(torch::lazy::OpList operands, const rng::DrawSpec& draw,
                 uint64_t distance, const std::vector<xla::Shape>& results)
    : XlaNode(DrawOpKind(), operands, NodeShape(results), results.size(),
              HashDraw(draw, distance)),
      draw_(draw),
      distance_(distance) {}

torch::lazy::NodePtr RngDraw::Clone(torch::lazy::OpList operands) const {
  return torch_xla::MakeNode<RngDraw>(operands, draw_, distance_);
}

XlaOpVector RngDraw::Lower(LoweringContext* context) const {
  std::vector<xla::XlaOp> inputs;
  for (const torch::lazy::Output& operand : operands()) {
    inputs.push_back(context->GetOutputOp(operand));
  }
  const rng::Wide distance = rng::WideConstant(inputs[0], distance_);
  return ReturnOps(rng::BuildDraw(draw_, XlaTypeFromTorchType(draw_.dtype),
                                  distance, inputs),
                   context);
}

std::string RngDraw::ToString() const {
  std::stringstream text;
  text << XlaNode::ToString() << ", sampler=" << static_cast<int>(draw_.sampler)
       << ", distance=" << distance_;
  return text.str();
}

}  // namespace torch_xla
