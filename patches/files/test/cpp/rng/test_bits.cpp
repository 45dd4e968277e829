#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>

// PyTorch.
#include <ATen/core/PhiloxRNGEngine.h>

// PyTorch/XLA.
#include "test/cpp/rng/evaluate.h"
#include "torch_xla/csrc/rng/lowering/bits.h"

namespace torch_xla::rng {
namespace {

using BitsTest = cpp_test::TorchXlaTest;

TEST_F(BitsTest, FloatsAreCurands) {
  constexpr int64_t kThreads = 1000;
  const auto bits = [&](xla::XlaOp zero) {
    return Bits::ForThreads({{}, WideConstant(zero, 7), Widen(zero)},
                            Widen(zero),
                            LinearIndex(zero.builder(), {kThreads}));
  };
  const at::Tensor uniform = Evaluate(
      kThreads, [&](xla::XlaOp zero) { return bits(zero).Uniform(xla::F32); });
  const at::Tensor normal = Evaluate(
      kThreads, [&](xla::XlaOp zero) { return bits(zero).Normal(xla::F32); });
  for (int64_t thread = 0; thread < kThreads; ++thread) {
    at::Philox4_32 engine(7, thread, 0);
    const float u = engine() * 0x1p-32f + 0x1p-33f;
    const float v = engine() * 0x1p-32f + 0x1p-33f;
    ASSERT_EQ(uniform[thread].item<float>(), u);
    ASSERT_NEAR(normal[thread].item<float>(),
                std::sqrt(-2 * std::log(u)) * std::sin(2 * M_PI * v), 1e-5);
  }
}

}  // namespace
}  // namespace torch_xla::rng
