#include "torch_xla/csrc/rng/lowering/philox.h"

#include <cstdint>
#include <map>
#include <vector>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/hlo_util.h"

namespace torch_xla::rng {
namespace {

using xla::XlaOp;

constexpr uint32_t kRounds = 10;
constexpr uint32_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};

xla::PrimitiveType WordType(Products products) {
  return products == Products::kU64 ? xla::U64 : xla::U32;
}

// Whether both halves of `m` can multiply 16 bits each, and the sum fit a word.
constexpr bool HasSmallHalves(uint32_t m) {
  return (m >> 16) + (m & 0xFFFF) < 0xFFFF;
}

static_assert(HasSmallHalves(kMultipliers[0]) &&
              HasSmallHalves(-kMultipliers[1]));

// One round, on words that have the type and the shape of `like`.
class Round {
 public:
  Round(Products products, XlaOp like) : products_(products), like_(like) {}

  Block operator()(const Block& x, XlaOp k0, XlaOp k1) {
    const Wide p0 = Multiply(x[0], kMultipliers[0]);
    const Wide p1 = Multiply(x[2], kMultipliers[1]);
    return {p1.high ^ (x[1] ^ k0), p1.low, p0.high ^ (x[3] ^ k1), p0.low};
  }

 private:
  // XLA compiles faster if each constant is broadcast only once.
  XlaOp K(uint32_t value, bool as_float = false) {
    XlaOp& constant = constants_[{value, as_float}];
    if (!constant.valid()) {
      constant = Expand(
          To(U32(like_, value), as_float ? xla::F32 : WordType(products_)),
          SizesOf(like_));
    }
    return constant;
  }

  Wide Multiply(XlaOp a, uint32_t m) {
    if (products_ == Products::kU64) {
      const XlaOp product = (a & K(0xFFFFFFFF)) * K(m);
      return {product, product >> K(32)};
    }
    return products_ == Products::kU32 ? MultiplyInU32(a, m)
                                       : MultiplyInFloat(a, m);
  }

  // Ten or eleven operations, against fifteen in MultiplyWords(). In 16-bit
  // digits, the high word of a * n is a1 n1 + (middle - low / 2^16) / 2^16,
  // where middle = a1 n0 + a0 (n1 + n0 / 2^16). That division is exact, so
  // rounding n0 / 2^16 up to 1 errs by less than the last shift drops. And a0
  // need not be extracted, as a0 = a - 2^16 a1. If the digits of m are too
  // large for `middle` to fit a word, n is 2^32 - m, and a m = 2^32 a - a n.
  Wide MultiplyInU32(XlaOp a, uint32_t m) {
    const bool direct = HasSmallHalves(m);
    const uint32_t n = direct ? m : -m;
    const uint32_t n0 = n & 0xFFFF, n1 = n >> 16;
    const XlaOp a1 = a >> K(16), low = a * K(m);
    const XlaOp middle = a1 * K(n0 - ((n1 + 1) << 16)) + a * K(n1 + 1);
    const XlaOp exact =
        direct ? middle - (low >> K(16)) : middle + (low >> K(16));
    const XlaOp high = a1 * K(n1) + (exact >> K(16));
    return {low, direct ? high : a - high};
  }

  // Long multiplication in digits of 11 bits. Each column is below 2^24, and so
  // exact in F32 in whatever order it is summed.
  Wide MultiplyInFloat(XlaOp a, uint32_t m) {
    constexpr uint32_t kMask = 0x7FF;
    const XlaOp digits[] = {a & K(kMask), (a >> K(11)) & K(kMask), a >> K(22)};
    std::array<XlaOp, 5> c;
    for (int i = 0; i < 3; ++i) {
      const XlaOp digit = SignedToFloat(digits[i]);
      for (int j = 0; j < 3; ++j) {
        const XlaOp term = digit * K((m >> 11 * j) & kMask, /*as_float=*/true);
        c[i + j] = c[i + j].valid() ? c[i + j] + term : term;
      }
    }
    for (XlaOp& column : c) {
      column = xla::BitcastConvertType(To(column, xla::S32), xla::U32);
    }
    const XlaOp carry = ((((c[0] >> K(11)) + c[1]) >> K(11)) + c[2]) >> K(10);
    return {c[0] + (c[1] << K(11)) + (c[2] << K(22)),
            carry + (c[3] << K(1)) + (c[4] << K(12))};
  }

  const Products products_;
  const XlaOp like_;
  std::map<std::pair<uint32_t, bool>, XlaOp> constants_;
};

// The key of round `i`. The steps are added in the type of the words.
XlaOp RoundKey(XlaOp key, uint32_t i, int half) {
  return key + Like(key, i * kKeySteps[half]);
}

}  // namespace

Block AsType(Block block, xla::PrimitiveType type) {
  for (XlaOp& word : block) {
    word = To(word, type);
  }
  return block;
}

Block Philox(Products products, const Wide& key, const Wide& start,
             const Wide& round, const Wide& thread) {
  const xla::PrimitiveType type = WordType(products);
  Wide counter = start + round;
  if (type == xla::U64) {
    const XlaOp sum = Join(start) + Join(round);
    counter = {sum, sum >> Like(sum, 32)};
  }
  const XlaOp k0 = To(key.low, type), k1 = To(key.high, type);
  Block x = AsType({counter.low, counter.high, thread.low, thread.high}, type);
  Round next(products, thread.low);
  for (uint32_t i = 0; i < kRounds; ++i) {
    x = next(x, RoundKey(k0, i, 0), RoundKey(k1, i, 1));
  }
  return x;
}

Block RolledPhilox(Products products, const Wide& key, const Wide& counter_low,
                   const Wide& counter_high) {
  enum { kKey0 = 4, kKey1, kRound };
  Ops values = {counter_low.low, counter_low.high, counter_high.low,
                counter_high.high};
  for (XlaOp& word : values) {
    word = Expand(word, SizesOf(counter_high.low));
  }
  values.insert(values.end(), {key.low, key.high, U32(key.low, 0)});
  values = Loop(
      values,
      [](const Ops& x) { return xla::Lt(x[kRound], U32(x[kRound], kRounds)); },
      [&](const Ops& x) -> Ops {
        const xla::PrimitiveType type = WordType(products);
        const Block y = AsType(
            Round(products, x[0])(AsType({x[0], x[1], x[2], x[3]}, type),
                                  To(x[kKey0], type), To(x[kKey1], type)),
            xla::U32);
        return {y[0],
                y[1],
                y[2],
                y[3],
                RoundKey(x[kKey0], 1, 0),
                RoundKey(x[kKey1], 1, 1),
                x[kRound] + U32(x[kRound], 1)};
      });
  return {values[0], values[1], values[2], values[3]};
}

}  // namespace torch_xla::rng
