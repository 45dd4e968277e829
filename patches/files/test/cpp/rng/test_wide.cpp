#include <gtest/gtest.h>

#include <cstdint>
#include <functional>

// PyTorch/XLA.
#include "test/cpp/rng/evaluate.h"
#include "torch_xla/csrc/rng/lowering/wide.h"

namespace torch_xla::rng {
namespace {

class WideTest : public cpp_test::TorchXlaTest {
 protected:
  static constexpr uint64_t kA = 0xFEDCBA98F6543210, kB = 0x1234567F9ABCDEF1;

  static uint64_t Of(const std::function<Wide(Wide, Wide)>& op) {
    const at::Tensor words = Evaluate(2, [&](xla::XlaOp zero) {
      const Wide x = op(WideConstant(zero, kA), WideConstant(zero, kB));
      return xla::ConcatInDim(zero.builder(),
                              {Expand(x.low, {1}), Expand(x.high, {1})}, 0);
    });
    return static_cast<uint64_t>(words[1].item<int64_t>()) << 32 |
           words[0].item<int64_t>();
  }
};

TEST_F(WideTest, CarriesAndWraps) {
  EXPECT_EQ(Of([](Wide a, Wide b) { return a + b; }), kA + kB);
  EXPECT_EQ(Of([](Wide a, Wide b) { return b - a; }), kB - kA);
  EXPECT_EQ(Of([](Wide a, Wide b) { return a * b; }), kA * kB);
  EXPECT_EQ(Of([](Wide a, Wide) { return a >> 5; }), kA >> 5);
}

TEST_F(WideTest, Divides) {
  for (const uint64_t by : {uint64_t{3}, uint64_t{270336}, kB}) {
    EXPECT_EQ(Of([&](Wide a, Wide) { return Divide(a, by).first; }), kA / by);
    EXPECT_EQ(Of([&](Wide a, Wide) { return Divide(a, by).second; }), kA % by);
  }
}

}  // namespace
}  // namespace torch_xla::rng
