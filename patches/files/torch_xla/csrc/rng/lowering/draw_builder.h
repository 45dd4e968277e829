#ifndef XLA_TORCH_XLA_CSRC_RNG_LOWERING_DRAW_BUILDER_H_
#define XLA_TORCH_XLA_CSRC_RNG_LOWERING_DRAW_BUILDER_H_

#include <vector>

// OpenXLA.
#include "xla/hlo/builder/xla_builder.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/wide.h"
#include "torch_xla/csrc/rng/spec/draw_spec.h"

namespace torch_xla::rng {

// The shapes of the results of `draw`. `type` is XLA's for its dtype.
std::vector<xla::Shape> GetResultShapes(const DrawSpec& draw,
                                        xla::PrimitiveType type);

// Builds `draw`, which starts `distance` words after the state in operands[0].
std::vector<xla::XlaOp> BuildDraw(const DrawSpec& draw, xla::PrimitiveType type,
                                  const Wide& distance,
                                  const std::vector<xla::XlaOp>& operands);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_LOWERING_DRAW_BUILDER_H_
