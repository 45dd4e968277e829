#include "torch_xla/csrc/rng/state/stream.h"

#include <atomic>
#include <cstring>
#include <utility>

// PyTorch.
#include <ATen/EmptyTensor.h>
#include <ATen/core/Generator.h>

namespace torch_xla::rng {
namespace {

static_assert(sizeof(State) == 16, "State is saved as it lies in memory.");

uint64_t NewId() {
  static std::atomic<uint64_t> last{0};
  return ++last;
}

void CheckOffset(uint64_t offset) {
  TORCH_CHECK(offset % 4 == 0, "offset must be a multiple of 4, but got ",
              offset);
}

}  // namespace

at::Tensor State::Save() const {
  // Not at::empty(): the state is real even where tensors are being faked.
  at::Tensor bytes = at::detail::empty_cpu({sizeof(State)}, at::kByte);
  std::memcpy(bytes.mutable_data_ptr(), this, sizeof(State));
  return bytes;
}

State State::Load(const c10::TensorImpl& bytes) {
  at::detail::check_rng_state(bytes);
  const size_t size = bytes.numel();
  State loaded;
  TORCH_CHECK(size == sizeof(loaded) || size == sizeof(loaded.seed),
              "RNG state is wrong size: expected ", sizeof(loaded),
              " bytes (or ", sizeof(loaded.seed), ", a seed alone), but got ",
              size);
  std::memcpy(static_cast<void*>(&loaded), bytes.data(), size);
  return loaded;
}

Stream::Stream(State state) : id(NewId()), state_(state) {}

State Stream::state() {
  std::lock_guard<std::mutex> lock(mutex_);
  return state_;
}

uint64_t Stream::ReseedRandomly() {
  const uint64_t seed =
      c10::detail::getNonDeterministicRandom(/*is_cuda=*/true);
  Reseed(seed);
  return seed;
}

void Stream::SetOffset(uint64_t offset) {
  CheckOffset(offset);
  std::lock_guard<std::mutex> lock(mutex_);
  state_.offset = offset;
}

void Stream::SetState(State state) {
  CheckOffset(state.offset);
  std::lock_guard<std::mutex> lock(mutex_);
  state_ = state;
}

State Stream::Reserve(uint64_t increment) {
  TORCH_CHECK(increment % 4 == 0, "Cannot reserve ", increment,
              " words, which is not a multiple of 4");
  std::lock_guard<std::mutex> lock(mutex_);
  return std::exchange(state_, state_.After(increment));
}

void Stream::Unreserve(State start, uint64_t increment) {
  std::lock_guard<std::mutex> lock(mutex_);
  if (state_ == start.After(increment)) {
    state_ = start;
  }
}

}  // namespace torch_xla::rng
