#ifndef XLA_TORCH_XLA_CSRC_RNG_LOWERING_KEYED_GENERATORS_H_
#define XLA_TORCH_XLA_CSRC_RNG_LOWERING_KEYED_GENERATORS_H_

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/bit_generator.h"

namespace torch_xla::rng {

// Bit generators that start afresh for each draw, from a key that Philox makes
// of the seed and the offset.

// The device's own, through XLA's RngBitGenerator.
const BitGenerator& DeviceBitGenerator();
const BitGenerator& ThreeFryBitGenerator();

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_LOWERING_KEYED_GENERATORS_H_
