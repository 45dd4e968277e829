#include "torch_xla/csrc/rng/philox.h"

#include <cstdint>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/hlo_util.h"

namespace torch_xla::rng {
namespace {

constexpr uint32_t kRounds = 10;
constexpr uint32_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};

}  // namespace

xla::XlaOp LowWord(xla::XlaOp x) { return x & U64(x, 0xFFFFFFFF); }

Block Philox(xla::XlaOp key, xla::XlaOp counter_low, xla::XlaOp counter_high) {
  const xla::XlaOp half = U64(key, 32);
  const xla::XlaOp mask = U64(key, 0xFFFFFFFF);
  const xla::XlaOp m0 = U64(key, kMultipliers[0]);
  const xla::XlaOp m1 = U64(key, kMultipliers[1]);
  const xla::XlaOp key_high = key >> half;

  Block x = {counter_low, counter_low >> half, counter_high,
             counter_high >> half};
  for (uint32_t round = 0; round < kRounds; ++round) {
    const xla::XlaOp k0 = key + U64(key, round * kKeySteps[0]);
    const xla::XlaOp k1 = key_high + U64(key, round * kKeySteps[1]);
    const xla::XlaOp p0 = (x[0] & mask) * m0;
    const xla::XlaOp p1 = (x[2] & mask) * m1;
    x = {(p1 >> half) ^ x[1] ^ k0, p1, (p0 >> half) ^ x[3] ^ k1, p0};
  }
  return x;
}

}  // namespace torch_xla::rng
