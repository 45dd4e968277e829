#include "torch_xla/csrc/rng/lowering/philox_generator.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/cuda_bits.h"

namespace torch_xla::rng {
namespace {

class PhiloxGenerator final : public BitGenerator {
  Bits ForElements(const Origin& origin, const DrawSpec& draw,
                   int part) const override {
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

  Bits ForNextWords(const Origin& origin, xla::XlaOp attempt,
                    xla::XlaOp first) const override {
    Wide thread = LinearIndex(attempt.builder(), SizesOf(first));
    thread.low = KeepInLoop(thread.low, attempt);
    Ops words;
    for (const uint32_t next : {0, 1}) {
      const xla::XlaOp round = (first >> U32(first, 2)) + U32(first, next);
      const Block block =
          Bits::ForThreads(origin, Widen(round), thread).block();
      words.insert(words.end(), block.begin(), block.end());
    }
    for (const uint32_t shift : {2, 1}) {
      const xla::XlaOp applies = IsSet(To(first, TypeOf(words[0])), shift);
      for (size_t i = 0; i < 3 + shift; ++i) {
        words[i] = xla::Select(applies, words[i + shift], words[i]);
      }
    }
    return Bits({words[0], words[1], words[2], words[3]});
  }

  Bits ForBernoulliTensor(const Origin& origin,
                          const DrawSpec& draw) const override {
    const Wide index = LinearIndex(origin.seed.low.builder(), draw.sizes);
    return Bits::ForThreads(origin, WideConstant(index.low, 0), index >> 2,
                            index.low);
  }

  Bits ForDropout(const Origin& origin, const DrawSpec& draw) const override {
    if (!HasDropoutLayout(draw)) {
      return ForElements(origin, draw, 0);
    }
    return DropoutBits(origin, draw,
                       LinearIndex(origin.seed.low.builder(), draw.sizes));
  }
};

}  // namespace

const BitGenerator& PhiloxBitGenerator() {
  static const BitGenerator* generator = new PhiloxGenerator();
  return *generator;
}

}  // namespace torch_xla::rng
