#ifndef XLA_TORCH_XLA_CSRC_RNG_PACKED_MASK_H_
#define XLA_TORCH_XLA_CSRC_RNG_PACKED_MASK_H_

#include <optional>

// OpenXLA.
#include "xla/hlo/builder/xla_builder.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/layout/draw.h"
#include "torch_xla/csrc/rng/lowering/bits.h"

namespace torch_xla::rng {

// Note [Packed masks]
// ~~~~~~~~~~~~~~~~~~~
// An element that is a function of its index throws away three words in four. A
// dropout instead computes each block once, and stores its mask as a byte for
// every eight elements of a row. Widening the last dimension is slow on a TPU's
// vector unit, so a product with a 0/1 matrix spreads the bytes on the matrix
// unit, where it fuses into whatever uses the mask.

// Lowering::DropoutMask() in that form, if the shape of `draw` suits it.
std::optional<xla::XlaOp> PackedMask(const Origin& origin, const Draw& draw,
                                     xla::XlaOp threshold);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_PACKED_MASK_H_
