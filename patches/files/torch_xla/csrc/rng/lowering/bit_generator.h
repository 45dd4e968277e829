#ifndef XLA_TORCH_XLA_CSRC_RNG_LOWERING_BIT_GENERATOR_H_
#define XLA_TORCH_XLA_CSRC_RNG_LOWERING_BIT_GENERATOR_H_

#include <cstdint>
#include <vector>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/bits.h"
#include "torch_xla/csrc/rng/spec/draw_spec.h"

namespace torch_xla::rng {

// Where the elements of a draw get their bits. This is all that differs between
// the values of $XLA_RNG_BIT_GENERATOR.
class BitGenerator {
 public:
  virtual ~BitGenerator() = default;

  // For a complex draw, `part` is 0 or 1.
  virtual Bits ForElements(const Origin& origin, const DrawSpec& draw,
                           int part) const = 0;

  // Fresh bits for each value of `attempt`, a U32 scalar below 2^24 - 1, that
  // need only one block to have been reserved. CUDA has nothing like them.
  virtual Bits ForAttempt(const Origin& origin, xla::XlaOp attempt,
                          const std::vector<int64_t>& sizes) const = 0;

  // For a sampler whose CUDA threads read word after word: four words for each
  // element, from the U32 `first` on. If they need not be CUDA's, any fresh
  // ones will do.
  virtual Bits ForNextWords(const Origin& origin, xla::XlaOp attempt,
                            xla::XlaOp first) const {
    return ForAttempt(origin, attempt, SizesOf(first));
  }

  // These two operators may have layouts of their own.
  virtual Bits ForBernoulliTensor(const Origin& origin,
                                  const DrawSpec& draw) const {
    return ForElements(origin, draw, 0);
  }
  virtual Bits ForDropout(const Origin& origin, const DrawSpec& draw) const {
    return ForElements(origin, draw, 0);
  }

  // Whether XLA keeps the bits in memory, and never computes them twice.
  virtual bool IsStored() const { return false; }
};

const BitGenerator& GetBitGenerator(const Target& target);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_LOWERING_BIT_GENERATOR_H_
