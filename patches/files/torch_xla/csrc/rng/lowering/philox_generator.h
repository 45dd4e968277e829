#ifndef XLA_TORCH_XLA_CSRC_RNG_LOWERING_PHILOX_GENERATOR_H_
#define XLA_TORCH_XLA_CSRC_RNG_LOWERING_PHILOX_GENERATOR_H_

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/bit_generator.h"

namespace torch_xla::rng {

// Every element evaluates a Philox block of its own and is a function of its
// index alone, so that XLA can fuse a draw into one loop and shard it.
// The bits are CUDA's.
const BitGenerator& PhiloxBitGenerator();

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_LOWERING_PHILOX_GENERATOR_H_
