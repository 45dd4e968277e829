#ifndef XLA_TORCH_XLA_CSRC_RNG_LOWERING_BITS_H_
#define XLA_TORCH_XLA_CSRC_RNG_LOWERING_BITS_H_

#include <cstdint>
#include <optional>

// OpenXLA.
#include "xla/hlo/builder/xla_builder.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/hlo_util.h"
#include "torch_xla/csrc/rng/lowering/philox.h"
#include "torch_xla/csrc/rng/lowering/wide.h"
#include "torch_xla/csrc/rng/spec/target.h"

namespace torch_xla::rng {

// Where a draw starts. The words are scalars, or have an element for each row.
struct Origin {
  // For passing an origin into a Loop: its words, and the origin that the
  // loop's `values` hold from `first` on, on its trip number `count`.
  static constexpr size_t kNumWords = 4;
  Ops Words() const;
  Origin InLoop(const Ops& values, size_t first, xla::XlaOp count) const;

  Target target;
  Wide seed;
  // The offset in blocks.
  Wide counter;
};

// The random bits of each of many elements: a block, and the element's lane in
// it. No `lane` means lane 0.
class Bits {
 public:
  explicit Bits(const Block& block,
                std::optional<xla::XlaOp> lane = std::nullopt)
      : block_(block), lane_(lane) {}

  // The Philox block of `thread` on `round`. The low word of `thread` has the
  // shape of the result.
  static Bits ForThreads(const Origin& origin, const Wide& round,
                         const Wide& thread,
                         std::optional<xla::XlaOp> lane = std::nullopt);

  const Block& block() const { return block_; }

  // The same block with its halves swapped. If the element has lane 0, this
  // gives it a second, independent uniform.
  Bits Swapped() const {
    return Bits({block_[2], block_[3], block_[0], block_[1]}, lane_);
  }

  // With four lanes: the element's word.
  xla::XlaOp Word() const;
  // With two lanes: the element's words, the first one in the high half.
  Wide DoubleWord() const;

  // Uniform on (0, 1] and standard normal, as cuRAND computes them. F32 has
  // four lanes and F64 two.
  xla::XlaOp Uniform(xla::PrimitiveType type) const;
  xla::XlaOp Normal(xla::PrimitiveType type) const;

 private:
  // `set` where that bit of the lane is set, and `clear` elsewhere.
  xla::XlaOp ByLane(uint32_t bit, xla::XlaOp set, xla::XlaOp clear) const;
  // Word(), in the type of the block.
  xla::XlaOp BlockWord() const;

  Block block_;
  std::optional<xla::XlaOp> lane_;
};

// The high word of threads that no CUDA kernel has, so that their blocks are no
// other draw's. `attempt` is a U32 below 2^24 - 1.
xla::XlaOp UnusedThreads(xla::XlaOp attempt);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_LOWERING_BITS_H_
