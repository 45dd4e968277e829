#ifndef XLA_TORCH_XLA_CSRC_RNG_BITS_H_
#define XLA_TORCH_XLA_CSRC_RNG_BITS_H_

#include <cstdint>
#include <optional>
#include <vector>

// OpenXLA.
#include "xla/hlo/builder/xla_builder.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/draw.h"
#include "torch_xla/csrc/rng/philox.h"

namespace torch_xla::rng {

// Where a draw starts. Both are U64: scalars, or with the shape of the draw.
struct Origin {
  xla::XlaOp seed;
  // The offset in blocks.
  xla::XlaOp counter;
  // For a draw from a table: `counter` is that of its first row, and this is
  // the draw's row.
  xla::XlaOp table_row;
};

// The random bits of each element of a draw: a block, and the element's lane in
// it. Every element evaluates a block of its own and is a function of its index
// alone, so that XLA can fuse the draw into one loop and shard it.
class Bits {
 public:
  // The block of `thread` on `round`. `thread` has the shape of the draw, and
  // no `lane` means lane 0.
  static Bits ForThreads(const Origin& origin, xla::XlaOp round,
                         xla::XlaOp thread,
                         std::optional<xla::XlaOp> lane = std::nullopt);

  // Fresh bits for each value of `attempt`, a U64 scalar below 2^24 - 1, that
  // need only one block to have been reserved. CUDA has nothing like them.
  static Bits ForAttempt(const Origin& origin, xla::XlaOp attempt,
                         const std::vector<int64_t>& sizes);

  // See Note [CUDA's layout]. For a complex draw, `part` is 0 or 1.
  static Bits ForElements(const Origin& origin, const Draw& draw, int part = 0);
  static Bits ForDropout(const Origin& origin, const Draw& draw);
  static Bits ForBernoulliTensor(const Origin& origin, const Draw& draw);

  // With four lanes: the element's word, as a clean U64.
  xla::XlaOp Word() const;
  // With two lanes: the element's words, the first one in the high half.
  xla::XlaOp DoubleWord() const;

  // Uniform on (0, 1] and standard normal, as cuRAND computes them. F32 has
  // four lanes and F64 two.
  xla::XlaOp Uniform(xla::PrimitiveType type) const;
  xla::XlaOp Normal(xla::PrimitiveType type) const;

 private:
  explicit Bits(const Block& block,
                std::optional<xla::XlaOp> lane = std::nullopt)
      : block_(block), lane_(lane) {}

  // `set` where that bit of the lane is set, and `clear` elsewhere.
  xla::XlaOp ByLane(uint64_t bit, xla::XlaOp set, xla::XlaOp clear) const;

  Block block_;
  std::optional<xla::XlaOp> lane_;
};

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_BITS_H_
