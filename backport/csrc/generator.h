// The generator class. The series extends upstream's, which the wheel does not export.
#pragma once

#include <c10/core/GeneratorImpl.h>

#include <memory>

#include "torch_xla/csrc/rng/state/capture.h"

namespace xla_philox {

class Generator final : public c10::GeneratorImpl {
 public:
  using StreamPtr = std::shared_ptr<torch_xla::rng::Stream>;
  using Capture = torch_xla::rng::Capture;
  using Ptr = c10::intrusive_ptr<c10::GeneratorImpl>;

  Generator(c10::DeviceIndex index, StreamPtr stream)
      : GeneratorImpl({device_type(), index}, c10::DispatchKeySet(c10::DispatchKey::XLA)),
        stream_(std::move(stream)) {}

  static c10::DeviceType device_type() { return c10::kXLA; }
  StreamPtr stream() const { return std::atomic_load(&stream_); }

  uint64_t current_seed() const override { return visible()->state().seed; }
  void set_current_seed(uint64_t seed) override { visible()->Reseed(seed); }
  uint64_t seed() override { return visible()->ReseedRandomly(); }
  uint64_t get_offset() const override { return visible()->state().offset; }

  void set_offset(uint64_t offset) override {
    Capture::CheckOffset(offset);
    visible()->SetOffset(offset);
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    return visible()->state().Save().getIntrusivePtr();
  }

  void set_state(const c10::TensorImpl& bytes) override {
    const auto state = torch_xla::rng::State::Load(bytes);
    Capture::CheckOffset(state.offset);
    visible()->SetState(state);
  }

  Ptr graphsafe_get_state() const override {
    return c10::make_intrusive<Generator>(device_.index(), stream());
  }

  void graphsafe_set_state(const Ptr& other) override {
    const auto* generator = dynamic_cast<const Generator*>(other.get());
    TORCH_CHECK(generator != nullptr, "Expected an XLA generator, but got one for ",
                other->device());
    std::atomic_store(&stream_, generator->stream());
  }

 private:
  StreamPtr visible() const { return Capture::Visible(stream()); }

  Generator* clone_impl() const override {
    return new Generator(device_.index(), Capture::NewStream(visible()->state()));
  }

  StreamPtr stream_;
};

}  // namespace xla_philox
