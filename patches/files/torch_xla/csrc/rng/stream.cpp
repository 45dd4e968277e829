#include "torch_xla/csrc/rng/stream.h"

#include <atomic>
#include <cstring>
#include <utility>

// PyTorch.
#include <ATen/EmptyTensor.h>
#include <ATen/core/Generator.h>

namespace torch_xla::rng {
namespace {

static_assert(sizeof(State) == 16, "State is saved as it lies in memory.");

void CheckOffset(uint64_t offset) {
  TORCH_CHECK(offset % 4 == 0, "offset must be a multiple of 4, but got ",
              offset);
}

}  // namespace

Stream::Stream(State state) : current_{state, Now()} {}

uint64_t Stream::Now() {
  static std::atomic<uint64_t> clock{0};
  return ++clock;
}

Stream::Snapshot Stream::snapshot() const {
  std::lock_guard<std::mutex> lock(mutex_);
  return current_;
}

void Stream::Assign(const Snapshot& snapshot) {
  current_ = snapshot;
  moved_at_ = Now();
}

void Stream::Reseed(uint64_t seed) {
  std::lock_guard<std::mutex> lock(mutex_);
  Assign({{seed, 0}, Now(), /*reseeded=*/true});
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
  Assign({{current_.state.seed, offset}, Now()});
}

void Stream::SetState(State state) {
  CheckOffset(state.offset);
  std::lock_guard<std::mutex> lock(mutex_);
  Assign({state, Now()});
}

void Stream::Rewind(const Snapshot& snapshot) {
  std::lock_guard<std::mutex> lock(mutex_);
  Assign(snapshot);
}

at::Tensor Stream::Save() const {
  const State saved = state();
  // Not at::empty(): the state is real even where tensors are being faked.
  at::Tensor bytes = at::detail::empty_cpu({sizeof(saved)}, at::kByte);
  std::memcpy(bytes.mutable_data_ptr(), &saved, sizeof(saved));
  return bytes;
}

void Stream::Load(const c10::TensorImpl& bytes) {
  at::detail::check_rng_state(bytes);
  const size_t size = bytes.numel();
  State loaded;
  TORCH_CHECK(size == sizeof(loaded) || size == sizeof(loaded.seed),
              "RNG state is wrong size: expected ", sizeof(loaded),
              " bytes (or ", sizeof(loaded.seed), ", a seed alone), but got ",
              size);
  std::memcpy(static_cast<void*>(&loaded), bytes.data(), size);
  SetState(loaded);
}

Stream::Snapshot Stream::Reserve(uint64_t increment) {
  CheckOffset(increment);
  std::lock_guard<std::mutex> lock(mutex_);
  const Snapshot before = current_;
  current_.state.offset += increment;
  // No graph accounts for this range, so later distances must not span it.
  moved_at_ = Now();
  return before;
}

Position Stream::Reserve(uint64_t increment, c10::Device device,
                         uint64_t epoch) {
  CheckOffset(increment);
  AnchorSlot stale;  // Outlives the lock.
  std::lock_guard<std::mutex> lock(mutex_);
  AnchorSlot& slot = anchors_[device.index()];
  if (!slot.anchor || slot.epoch != epoch || slot.made_at < moved_at_) {
    stale = std::exchange(
        slot, {std::make_shared<Anchor>(current_.state, device), epoch, Now()});
  }
  Position position{slot.anchor,
                    current_.state.offset - slot.anchor->state.offset};
  current_.state.offset += increment;
  return position;
}

}  // namespace torch_xla::rng
