// The generator class. The series extends upstate's, which the wheel does not export.
#pragma once

#include <c10/core/GeneratorImpl.h>

#include <memory>

#include "torch_xla/csrc/rng/state/capture.h"

namespace xla_philox {

class Generator final : public c10::GeneratorImpl {
 public:
  using StatePtr = std::shared_ptr<torch_xla::rng::SharedState>;
  using Capture = torch_xla::rng::Capture;
  using Ptr = c10::intrusive_ptr<c10::GeneratorImpl>;

  Generator(c10::DeviceIndex index, StatePtr state)
      : GeneratorImpl({device_type(), index}, c10::DispatchKeySet(c10::DispatchKey::XLA)),
        state_(std::move(state)) {}

  static c10::DeviceType device_type() { return c10::kXLA; }
  StatePtr state() const { return std::atomic_load(&state_); }

  uint64_t current_seed() const override { return visible()->Get().seed; }
  void set_current_seed(uint64_t seed) override { visible()->Reseed(seed); }
  uint64_t seed() override { return visible()->ReseedRandomly(); }
  uint64_t get_offset() const override { return visible()->Get().offset; }

  void set_offset(uint64_t offset) override {
    Capture::CheckOffset(offset);
    visible()->SetOffset(offset);
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    return visible()->Save().ToBytes().getIntrusivePtr();
  }

  void set_state(const c10::TensorImpl& bytes) override {
    const auto state = torch_xla::rng::State::FromBytes(bytes);
    Capture::CheckOffset(state.offset);
    visible()->SetState(state);
  }

  Ptr graphsafe_get_state() const override {
    return c10::make_intrusive<Generator>(device_.index(), state());
  }

  void graphsafe_set_state(const Ptr& other) override {
    const auto* generator = dynamic_cast<const Generator*>(other.get());
    TORCH_CHECK(generator != nullptr, "Expected an XLA generator, but got one for ",
                other->device());
    std::atomic_store(&state_, generator->state());
  }

 private:
  StatePtr visible() const { return torch_xla::rng::Visible(state()); }

  Generator* clone_impl() const override {
    return new Generator(device_.index(), torch_xla::rng::NewSharedState(visible()->Get()));
  }

  StatePtr state_;
};

}  // namespace xla_philox
