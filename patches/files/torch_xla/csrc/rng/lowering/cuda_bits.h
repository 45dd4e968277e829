#ifndef XLA_TORCH_XLA_CSRC_RNG_LOWERING_CUDA_BITS_H_
#define XLA_TORCH_XLA_CSRC_RNG_LOWERING_CUDA_BITS_H_

#include <cstdint>
#include <utility>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/bits.h"
#include "torch_xla/csrc/rng/spec/cuda_layout.h"

namespace torch_xla::rng {

// The bits that CUDA gives the elements at `index`; see Note [CUDA's layout].
Bits PlainBits(const Origin& origin, const DrawSpec& draw, const Wide& index);

// Whether a dropout has a layout of its own, and not the plain one.
inline bool HasDropoutLayout(const DrawSpec& draw) {
  return DropoutWidth(draw) > 1;
}

// For the elements at `index` of such a dropout: the round and the thread that
// give them their block, and their bits.
std::pair<Wide, Wide> DropoutRoundAndThread(const DrawSpec& draw,
                                            const Wide& index);
Bits DropoutBits(const Origin& origin, const DrawSpec& draw, const Wide& index);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_LOWERING_CUDA_BITS_H_
