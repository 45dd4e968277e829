#include <gtest/gtest.h>

#include <cstdint>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/spec/cuda_layout.h"

namespace torch_xla::rng {
namespace {

constexpr int64_t kH100 = 132 * 2048;

uint64_t Increment(c10::ScalarType dtype, int64_t size) {
  return GetIncrement({Sampler::kUniform, dtype, {size}, {}, kH100});
}

TEST(LayoutTest, EachRoundTakesOneBlock) {
  EXPECT_EQ(Increment(c10::kFloat, 0), 0);
  EXPECT_EQ(Increment(c10::kFloat, 1), 4);
  EXPECT_EQ(Increment(c10::kFloat, 4 * kH100), 4);
  EXPECT_EQ(Increment(c10::kFloat, 4 * kH100 + 1), 8);
  EXPECT_EQ(Increment(c10::kDouble, 2 * kH100 + 1), 8);
}

TEST(LayoutTest, HugeTensorIsCut) {
  const Layout layout =
      GetLayout({Sampler::kUniform, c10::kFloat, {1 << 30}, {}, kH100});
  EXPECT_EQ(layout.piece_size, 1 << 29);
  EXPECT_EQ(layout.first_round, CeilDiv(1 << 30, 4 * kH100));
}

}  // namespace
}  // namespace torch_xla::rng
