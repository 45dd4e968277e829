#include <gtest/gtest.h>

// PyTorch.
#include <ATen/ATen.h>

// PyTorch/XLA.
#include "test/cpp/cpp_test_util.h"
#include "test/cpp/torch_xla_test.h"
#include "torch_xla/csrc/rng/operators/settings.h"
#include "torch_xla/csrc/rng/operators/trace.h"
#include "torch_xla/csrc/rng/state/generators.h"

namespace torch_xla::rng {
namespace {

using SampleTest = cpp_test::AtenXlaTensorTestBase;

TEST_F(SampleTest, FollowsTheDistributionAndAdvances) {
  const at::Generator generator = MakeGenerator(0);
  const at::Tensor values =
      Sample(Normal(at::kFloat, 3, 2), Output({10001}, at::kFloat, at::kXLA),
             generator)[0]
          .cpu();
  EXPECT_NEAR(values.mean().item<double>(), 3, 0.1);
  EXPECT_NEAR(values.std().item<double>(), 2, 0.1);
  EXPECT_EQ(generator.get_offset(), 4);
  EXPECT_THROW(Normal(at::kFloat, 0, -1), c10::Error);
}

TEST_F(SampleTest, GpuCanBeNamed) {
  SetResidentThreads("A100");
  EXPECT_THROW(SetResidentThreads("100"), c10::Error);
  EXPECT_EQ(GetResidentThreads(), 221184);
  SetResidentThreads("270336");
}

}  // namespace
}  // namespace torch_xla::rng
