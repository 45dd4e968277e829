#include "torch_xla/csrc/rng/lowering/bits.h"

#include <cmath>
#include <vector>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/float_math.h"

namespace torch_xla::rng {
namespace {

xla::XlaOp WordToFloat(xla::XlaOp word) {
  if (TypeOf(word) == xla::U64) {
    return To(To(word, xla::U32), xla::F32);
  }
  // Only the sum rounds.
  const xla::XlaOp high = SignedToFloat(word >> U32(word, 16));
  return high * Like(high, 0x1p16) + SignedToFloat(word & U32(word, 0xFFFF));
}

xla::XlaOp UniformF32(xla::XlaOp word, float scale = 1) {
  const xla::XlaOp x = WordToFloat(word);
  return x * Like(x, scale * 0x1p-32f) + Like(x, scale * 0x1p-33f);
}

xla::XlaOp UniformF64(xla::XlaOp first, xla::XlaOp second) {
  const auto wide = [](xla::XlaOp word) {
    return To(To(word, xla::U32), xla::U64);
  };
  const xla::XlaOp bits = wide(first) ^ (wide(second) << wide(U32(first, 21)));
  const xla::XlaOp x = To(To(bits, xla::S64), xla::F64);
  return x * Like(x, 0x1p-53) + Like(x, 0x1p-54);
}

}  // namespace

xla::XlaOp UnusedThreads(xla::XlaOp attempt) {
  return (attempt + U32(attempt, 1)) << U32(attempt, 8);
}

Ops Origin::Words() const {
  return {seed.low, seed.high, counter.low, counter.high};
}

Origin Origin::InLoop(const Ops& values, size_t first, xla::XlaOp count) const {
  const auto word = [&](size_t i) {
    return KeepInLoop(values[first + i], count);
  };
  return {target, {word(0), word(1)}, {word(2), word(3)}};
}

Bits Bits::ForThreads(const Origin& origin, const Wide& round,
                      const Wide& thread, std::optional<xla::XlaOp> lane) {
  const std::vector<int64_t> sizes = SizesOf(thread.low);
  return Bits(Philox(origin.target.products, Along(origin.seed, sizes, 0),
                     Along(origin.counter, sizes, 0), round, thread),
              lane);
}

xla::XlaOp Bits::ByLane(uint32_t bit, xla::XlaOp set, xla::XlaOp clear) const {
  return lane_ ? xla::Select(IsSet(To(*lane_, TypeOf(set)), bit), set, clear)
               : clear;
}

xla::XlaOp Bits::BlockWord() const {
  return ByLane(2, ByLane(1, block_[3], block_[2]),
                ByLane(1, block_[1], block_[0]));
}

xla::XlaOp Bits::Word() const { return To(BlockWord(), xla::U32); }

Wide Bits::DoubleWord() const {
  return {To(ByLane(1, block_[3], block_[1]), xla::U32),
          To(ByLane(1, block_[2], block_[0]), xla::U32)};
}

xla::XlaOp Bits::Uniform(xla::PrimitiveType type) const {
  return type == xla::F64 ? UniformF64(ByLane(1, block_[2], block_[0]),
                                       ByLane(1, block_[3], block_[1]))
                          : UniformF32(BlockWord());
}

xla::XlaOp Bits::Normal(xla::PrimitiveType type) const {
  // Box-Muller. Even lanes take the sine, and odd ones the cosine.
  xla::XlaOp u, angle;
  if (type == xla::F64) {
    u = UniformF64(block_[0], block_[1]);
    angle = UniformF64(block_[2], block_[3]) * Like(u, 2 * M_PI);
  } else {
    u = UniformF32(ByLane(2, block_[2], block_[0]));
    angle = UniformF32(ByLane(2, block_[3], block_[1]), 2 * M_PI);
  }
  const xla::XlaOp cosine =
      lane_ ? To(SignedToFloat(*lane_ & U32(u, 1)), type) : Like(u, 0);
  return xla::Sqrt(Like(u, -2) * xla::Log(u)) * SinOrCos(angle, cosine);
}

}  // namespace torch_xla::rng
