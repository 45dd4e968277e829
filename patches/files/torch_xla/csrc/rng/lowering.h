#ifndef XLA_TORCH_XLA_CSRC_RNG_LOWERING_H_
#define XLA_TORCH_XLA_CSRC_RNG_LOWERING_H_

#include <vector>

// OpenXLA.
#include "xla/hlo/builder/xla_builder.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/draw.h"

namespace torch_xla::rng {

// The shapes of the results of `draw`.
std::vector<xla::Shape> GetResultShapes(const Draw& draw);

// Builds `draw`, which starts `distance` (a U64 scalar) words after the state
// in operands[0].
std::vector<xla::XlaOp> BuildDraw(const Draw& draw, xla::XlaOp distance,
                                  const std::vector<xla::XlaOp>& operands);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_LOWERING_H_
