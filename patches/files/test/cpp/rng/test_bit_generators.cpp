#include <gtest/gtest.h>

#include <cstdint>
#include <tuple>

// PyTorch.
#include <ATen/ATen.h>
#include <ATen/core/PhiloxRNGEngine.h>

// PyTorch/XLA.
#include "test/cpp/rng/evaluate.h"
#include "torch_xla/csrc/rng/lowering/bit_generator.h"

namespace torch_xla::rng {
namespace {

class BitGeneratorTest : public cpp_test::TorchXlaTest {
 protected:
  static constexpr int64_t kThreads = 256, kSize = 5 * kThreads + 1;

  static at::Tensor Words(BitGeneratorKind kind, uint64_t seed,
                          uint64_t block) {
    const DrawSpec draw = {
        Sampler::kUniform, at::kFloat, {kSize}, {kind}, kThreads};
    return Evaluate(kSize, [&](xla::XlaOp zero) {
      const Origin origin = {draw.target, WideConstant(zero, seed),
                             WideConstant(zero, block)};
      return GetBitGenerator(draw.target).ForElements(origin, draw, 0).Word();
    });
  }
};

TEST_F(BitGeneratorTest, PhiloxHasCudasLayout) {
  const at::Tensor words = Words(BitGeneratorKind::kPhilox, 7, 3);
  for (int64_t thread = 0; thread < kThreads; ++thread) {
    at::Philox4_32 engine(7, thread, 3);
    for (int64_t i = thread; i < kSize; i += kThreads) {
      ASSERT_EQ(words[i].item<int64_t>(), engine());
    }
  }
}

TEST_F(BitGeneratorTest, NeighbouringStatesShareNoWords) {
  for (const auto kind :
       {BitGeneratorKind::kDefault, BitGeneratorKind::kThreeFry}) {
    const at::Tensor all =
        at::cat({Words(kind, 7, 0), Words(kind, 8, 0), Words(kind, 7, 2)});
    EXPECT_EQ(std::get<0>(at::_unique(all)).numel(), all.numel());
    EXPECT_TRUE(Words(kind, 7, 0).equal(all.slice(0, 0, kSize)));
  }
}

}  // namespace
}  // namespace torch_xla::rng
