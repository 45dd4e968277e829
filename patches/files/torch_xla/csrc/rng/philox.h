#ifndef XLA_TORCH_XLA_CSRC_RNG_PHILOX_H_
#define XLA_TORCH_XLA_CSRC_RNG_PHILOX_H_

#include <array>

// OpenXLA.
#include "xla/hlo/builder/xla_builder.h"

namespace torch_xla::rng {

// The four words of a Philox block. Each is the low half of a U64, whose high
// half is unspecified: one width throughout lets a CPU use its vector 32 x 32
// to 64-bit multiply with no shuffles, and costs nothing where U64 is emulated.
using Block = std::array<xla::XlaOp, 4>;

// Clears the high half of a U64.
xla::XlaOp LowWord(xla::XlaOp x);

// Philox4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"),
// element by element. The arguments are U64: the key, and the low and high
// halves of the counter. The last has the shape of the result, and the
// others may be scalars.
Block Philox(xla::XlaOp key, xla::XlaOp counter_low, xla::XlaOp counter_high);

// The same as a While loop over the rounds: less to compile, but slower to run.
// The halves of the counter have the same shape.
Block RolledPhilox(xla::XlaOp key, xla::XlaOp counter_low,
                   xla::XlaOp counter_high);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_PHILOX_H_
