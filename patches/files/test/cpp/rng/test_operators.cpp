#include <gtest/gtest.h>

// PyTorch.
#include <ATen/ATen.h>

// PyTorch/XLA.
#include "test/cpp/cpp_test_util.h"
#include "test/cpp/torch_xla_test.h"
#include "torch_xla/csrc/rng/state/generators.h"

namespace torch_xla::rng {
namespace {

using GeneratorOperatorTest = cpp_test::AtenXlaTensorTestBase;

TEST_F(GeneratorOperatorTest, StateDecidesTheDraw) {
  cpp_test::ForEachDevice([&](const torch::Device& device) {
    at::Generator generator = MakeGenerator(device.index());
    const auto draw = [&] { return at::rand({64}, generator, device).cpu(); };
    const at::Tensor first = draw(), second = draw();
    EXPECT_FALSE(first.equal(second));
    EXPECT_EQ(generator.get_offset(), 8);
    generator.set_offset(4);
    EXPECT_TRUE(draw().equal(second));
  });
  ExpectCounterNotChanged("aten::.*", cpp_test::GetIgnoredCounters());
}

TEST_F(GeneratorOperatorTest, CpuTensorRefusesIt) {
  at::Generator generator = MakeGenerator(0);
  EXPECT_THROW(at::empty({4}).uniform_(0, 1, generator), c10::Error);
  EXPECT_EQ(generator.get_offset(), 0);
}

}  // namespace
}  // namespace torch_xla::rng
