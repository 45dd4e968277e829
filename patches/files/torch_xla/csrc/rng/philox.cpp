#include "torch_xla/csrc/rng/philox.h"

#include <cstdint>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/hlo_util.h"

namespace torch_xla::rng {
namespace {

constexpr uint32_t kRounds = 10;
constexpr uint32_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};

// One round. XLA compiles faster if the constants are broadcast only once.
class Round {
 public:
  explicit Round(xla::XlaOp like)
      : half_(Constant(like, 32)),
        mask_(Constant(like, 0xFFFFFFFF)),
        m0_(Constant(like, kMultipliers[0])),
        m1_(Constant(like, kMultipliers[1])) {}

  Block operator()(const Block& x, xla::XlaOp k0, xla::XlaOp k1) const {
    const xla::XlaOp p0 = (x[0] & mask_) * m0_;
    const xla::XlaOp p1 = (x[2] & mask_) * m1_;
    return {(p1 >> half_) ^ x[1] ^ k0, p1, (p0 >> half_) ^ x[3] ^ k1, p0};
  }

 private:
  static xla::XlaOp Constant(xla::XlaOp like, uint64_t value) {
    return Expand(U64(like, value), SizesOf(like));
  }

  const xla::XlaOp half_, mask_, m0_, m1_;
};

xla::XlaOp HighWord(xla::XlaOp x) { return x >> U64(x, 32); }

}  // namespace

xla::XlaOp LowWord(xla::XlaOp x) { return x & U64(x, 0xFFFFFFFF); }

Block Philox(xla::XlaOp key, xla::XlaOp counter_low, xla::XlaOp counter_high) {
  const Round round(counter_high);
  const xla::XlaOp key_high = HighWord(key);
  Block x = {counter_low, HighWord(counter_low), counter_high,
             HighWord(counter_high)};
  for (uint32_t i = 0; i < kRounds; ++i) {
    x = round(x, key + U64(key, i * kKeySteps[0]),
              key_high + U64(key, i * kKeySteps[1]));
  }
  return x;
}

Block RolledPhilox(xla::XlaOp key, xla::XlaOp counter_low,
                   xla::XlaOp counter_high) {
  enum { kKey = 4, kRound };
  const Ops result = Loop(
      {counter_low, HighWord(counter_low), counter_high, HighWord(counter_high),
       key, U64(key, 0)},
      [](const Ops& x) { return xla::Lt(x[kRound], U64(x[kRound], kRounds)); },
      [](const Ops& x) -> Ops {
        const xla::XlaOp key = x[kKey], i = x[kRound];
        const Block y = Round(x[0])({x[0], x[1], x[2], x[3]},
                                    key + i * U64(i, kKeySteps[0]),
                                    HighWord(key) + i * U64(i, kKeySteps[1]));
        return {y[0], y[1], y[2], y[3], key, i + U64(i, 1)};
      });
  return {result[0], result[1], result[2], result[3]};
}

}  // namespace torch_xla::rng
