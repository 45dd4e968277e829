#include <gtest/gtest.h>

#include <cstdint>

// PyTorch.
#include <ATen/core/PhiloxRNGEngine.h>

// PyTorch/XLA.
#include "test/cpp/cpp_test_util.h"
#include "test/cpp/torch_xla_test.h"
#include "torch_xla/csrc/aten_xla_bridge.h"
#include "torch_xla/csrc/lowering_context.h"
#include "torch_xla/csrc/ops/ops.h"
#include "torch_xla/csrc/rng/lowering/hlo_util.h"
#include "torch_xla/csrc/rng/lowering/philox.h"

namespace torch_xla::rng {
namespace {

class PhiloxTest : public cpp_test::TorchXlaTest,
                   public testing::WithParamInterface<Products> {};

TEST_P(PhiloxTest, MatchesAtensEngine) {
  // The round carries into the counter's high word.
  constexpr uint64_t kSeed = 0x9E3779B97F4A7C15, kStart = 0x12FFFFFFFF;
  constexpr int64_t kThreads = 1000, kRound = 3;
  const auto lower = [&](const XlaNode& node, LoweringContext* loctx) {
    xla::XlaBuilder* builder = loctx->builder();
    const Wide thread = LinearIndex(builder, {kThreads});
    const auto k = [&](uint64_t x) { return WideConstant(thread.low, x); };
    const Block block = AsType(
        Philox(GetParam(), k(kSeed), k(kStart), k(kRound), thread), xla::U32);
    return node.ReturnOp(To(xla::ConcatInDim(builder, block, 0), xla::S64),
                         loctx);
  };
  const torch::lazy::Value words(
      GenericOp(torch::lazy::OpKind(at::aten::rand), torch::lazy::OpList{},
                xla::ShapeUtil::MakeShape(xla::S64, {4 * kThreads}), lower));
  const at::Tensor seen =
      cpp_test::ExecuteAndFetch({words}, bridge::GetCurrentDevice())[0];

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
