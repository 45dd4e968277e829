#include <gtest/gtest.h>

// PyTorch.
#include <ATen/ATen.h>

// PyTorch/XLA.
#include "torch_xla/csrc/xla_generator.h"

namespace torch_xla::rng {
namespace {

class GeneratorStateTest : public testing::Test {
 protected:
  at::Generator generator_ = at::make_generator<at::XLAGeneratorImpl>(0);
};

TEST_F(GeneratorStateTest, ReseedingZeroesTheOffset) {
  generator_.set_offset(8);
  generator_.set_current_seed(1);
  EXPECT_EQ(generator_.get_offset(), 0);
}

TEST_F(GeneratorStateTest, RefusedStateChangesNothing) {
  generator_.set_current_seed(1);
  EXPECT_THROW(generator_.set_offset(2), c10::Error);
  EXPECT_THROW(generator_.set_state(at::full({16}, 1, at::kByte)), c10::Error);
  EXPECT_EQ(generator_.current_seed(), 1);
  EXPECT_EQ(generator_.get_offset(), 0);
}

TEST_F(GeneratorStateTest, GraphsafeStateIsShared) {
  at::Generator other = generator_.graphsafe_get_state();
  other.set_offset(12);
  EXPECT_EQ(generator_.get_offset(), 12);
}

TEST(SharedStateTest, RangesFollowEachOther) {
  SharedState shared(State{7, 4});
  EXPECT_EQ(shared.Reserve(8).state, (State{7, 4}));
  EXPECT_EQ(shared.Reserve(0).state, (State{7, 12}));
  EXPECT_THROW(shared.Reserve(2), c10::Error);
}

}  // namespace
}  // namespace torch_xla::rng
