#ifndef XLA_TORCH_XLA_CSRC_RNG_LOWERING_PHILOX_H_
#define XLA_TORCH_XLA_CSRC_RNG_LOWERING_PHILOX_H_

#include <array>

// OpenXLA.
#include "xla/hlo/builder/xla_builder.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/wide.h"
#include "torch_xla/csrc/rng/spec/target.h"

namespace torch_xla::rng {

// The four words of a Philox block. They are U32, or with Products::kU64 may be
// the low halves of U64 whose high halves are unspecified: one width throughout
// lets a CPU use its vector 32 x 32 to 64-bit multiply with no shuffles.
using Block = std::array<xla::XlaOp, 4>;

Block AsType(Block block, xla::PrimitiveType type);

// Philox4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"),
// element by element. The halves of the counter are `start + round` and
// `thread`. The low word of `thread` has the shape of the result, and the
// others may be scalars.
Block Philox(Products products, const Wide& key, const Wide& start,
             const Wide& round, const Wide& thread);

// The same as a While loop, given the halves of the counter: less to compile,
// but slower to run.
Block RolledPhilox(Products products, const Wide& key, const Wide& counter_low,
                   const Wide& counter_high);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_LOWERING_PHILOX_H_
