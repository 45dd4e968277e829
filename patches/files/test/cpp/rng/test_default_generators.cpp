#include <gtest/gtest.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/state/default_generators.h"
#include "torch_xla/csrc/rng/state/generators.h"

namespace torch_xla::rng {
namespace {

TEST(DefaultGeneratorTest, SeedReachesDevicesThatComeLater) {
  at::Generator first = DefaultGenerator(0);
  ForEachDefault({},
                 [](c10::DeviceIndex, SharedState& state) { state.Reseed(5); });
  EXPECT_EQ(first.current_seed(), 5);
  EXPECT_EQ(DefaultGenerator(77).current_seed(), 5);
}

TEST(DefaultGeneratorTest, EachDeviceHasItsOwn) {
  ForEachDefault(1,
                 [](c10::DeviceIndex, SharedState& state) { state.Reseed(6); });
  EXPECT_EQ(DefaultGenerator(1).current_seed(), 6);
  EXPECT_NE(DefaultGenerator(0).current_seed(), 6);
}

}  // namespace
}  // namespace torch_xla::rng
