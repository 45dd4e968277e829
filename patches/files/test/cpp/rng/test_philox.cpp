#include <gtest/gtest.h>

#include <cstdint>

// PyTorch.
#include <ATen/core/PhiloxRNGEngine.h>

// PyTorch/XLA.
#include "test/cpp/rng/evaluate.h"
#include "torch_xla/csrc/rng/lowering/philox.h"

namespace torch_xla::rng {
namespace {

class PhiloxTest : public cpp_test::TorchXlaTest,
                   public testing::WithParamInterface<Products> {};

TEST_P(PhiloxTest, MatchesAtensEngine) {
  // The round carries into the counter's high word.
  constexpr uint64_t kSeed = 0x9E3779B97F4A7C15, kStart = 0x12FFFFFFFF;
  constexpr int64_t kThreads = 1000, kRound = 3;
  const at::Tensor seen = Evaluate(4 * kThreads, [&](xla::XlaOp zero) {
    const auto k = [&](uint64_t x) { return WideConstant(zero, x); };
    const Block block = Philox(GetParam(), k(kSeed), k(kStart), k(kRound),
                               LinearIndex(zero.builder(), {kThreads}));
    return xla::ConcatInDim(zero.builder(), AsType(block, xla::U32), 0);
  });

  for (int64_t thread = 0; thread < kThreads; ++thread) {
    at::Philox4_32 engine(kSeed, thread, kStart + kRound);
    for (int64_t lane = 0; lane < 4; ++lane) {
      ASSERT_EQ(seen[lane * kThreads + thread].item<int64_t>(), engine());
    }
  }
}

INSTANTIATE_TEST_SUITE_P(AllProducts, PhiloxTest,
                         testing::Values(Products::kU64, Products::kU32,
                                         Products::kFloat));

}  // namespace
}  // namespace torch_xla::rng
