#ifndef XLA_TORCH_XLA_CSRC_RNG_LOWERING_BIT_GENERATOR_H_
#define XLA_TORCH_XLA_CSRC_RNG_LOWERING_BIT_GENERATOR_H_

#include <cstdint>
#include <optional>
#include <vector>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/layout/draw.h"
#include "torch_xla/csrc/rng/lowering/bits.h"

namespace torch_xla::rng {

// Where the elements of a draw get their bits. This is all that differs between
// the values of $XLA_RNG_BIT_GENERATOR.
class BitGenerator {
 public:
  virtual ~BitGenerator() = default;

  // For a complex draw, `part` is 0 or 1.
  virtual Bits ForElements(const Origin& origin, const Draw& draw,
                           int part) const = 0;

  // Fresh bits for each value of `attempt`, a U32 scalar below 2^24 - 1, that
  // need only one block to have been reserved. CUDA has nothing like them.
  virtual Bits ForAttempt(const Origin& origin, xla::XlaOp attempt,
                          const std::vector<int64_t>& sizes) const = 0;

  // These two operators may have layouts of their own.
  virtual Bits ForBernoulliTensor(const Origin& origin,
                                  const Draw& draw) const {
    return ForElements(origin, draw, 0);
  }
  virtual Bits ForDropout(const Origin& origin, const Draw& draw) const {
    return ForElements(origin, draw, 0);
  }

  // Where the words of ForDropout() are below `threshold`, if an accelerator
  // has a better way to it than to compare them.
  virtual std::optional<xla::XlaOp> PackedDropoutMask(
      const Origin& origin, const Draw& draw, xla::XlaOp threshold) const {
    return std::nullopt;
  }

  // Whether XLA keeps the bits in memory, and never computes them twice.
  virtual bool IsStored() const { return false; }
};

const BitGenerator& GetBitGenerator(const Target& target);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_LOWERING_BIT_GENERATOR_H_
