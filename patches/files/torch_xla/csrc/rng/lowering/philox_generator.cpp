#include "torch_xla/csrc/rng/lowering/philox_generator.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/cuda_bits.h"
#include "torch_xla/csrc/rng/lowering/packed_mask.h"

namespace torch_xla::rng {
namespace {

class PhiloxGenerator final : public BitGenerator {
  Bits ForElements(const Origin& origin, const Draw& draw,
                   int part) const override {
    if (draw.from_table) {
      return TableBits(origin, draw);
    }
    Wide index =
        LinearIndex(origin.seed.low.builder(), draw.sizes, draw.per_row);
    if (c10::isComplexType(draw.dtype)) {
      index = index + index;
      index.low = index.low | U32(index.low, part);
    }
    return PlainBits(origin, draw, index);
  }

  Bits ForAttempt(const Origin& origin, xla::XlaOp attempt,
                  const std::vector<int64_t>& sizes) const override {
    const Wide index = LinearIndex(attempt.builder(), sizes);
    return Bits::ForThreads(
        origin, WideConstant(attempt, 0),
        {KeepInLoop(index.low, attempt), index.high + UnusedThreads(attempt)});
  }

  Bits ForBernoulliTensor(const Origin& origin,
                          const Draw& draw) const override {
    const Wide index = LinearIndex(origin.seed.low.builder(), draw.sizes);
    return Bits::ForThreads(origin, WideConstant(index.low, 0), index >> 2,
                            index.low);
  }

  Bits ForDropout(const Origin& origin, const Draw& draw) const override {
    if (!HasDropoutLayout(draw)) {
      return ForElements(origin, draw, 0);
    }
    return DropoutBits(origin, draw,
                       LinearIndex(origin.seed.low.builder(), draw.sizes));
  }

  std::optional<xla::XlaOp> PackedDropoutMask(
      const Origin& origin, const Draw& draw,
      xla::XlaOp threshold) const override {
    return PackedMask(origin, draw, threshold);
  }
};

}  // namespace

const BitGenerator& PhiloxBitGenerator() {
  static const BitGenerator* generator = new PhiloxGenerator();
  return *generator;
}

}  // namespace torch_xla::rng
