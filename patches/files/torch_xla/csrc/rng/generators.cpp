#include "torch_xla/csrc/rng/generators.h"

#include <mutex>

// PyTorch.
#include <c10/core/impl/VirtualGuardImpl.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/backend.h"
#include "torch_xla/csrc/xla_generator.h"

namespace torch_xla::rng {
namespace {

constexpr uint64_t kUnseededSeed = 101;

struct Defaults {
  static Defaults& Get() {
    static Defaults* defaults = new Defaults();
    return *defaults;
  }

  std::mutex mutex;
  // The seed of the generators that are not in `generators` yet.
  uint64_t seed = kUnseededSeed;
  uint64_t seeded_at = 0;
  std::map<c10::DeviceIndex, at::Generator> generators;
};

}  // namespace

c10::DeviceIndex CurrentDeviceIndex() {
  return IsRuntimeStarted()
             ? c10::impl::VirtualGuardImpl(at::kXLA).getDevice().index()
             : 0;
}

at::Generator NewGenerator(c10::DeviceIndex index) {
  return at::make_generator<at::XLAGeneratorImpl>(
      index, std::make_shared<Stream>(State{c10::default_rng_seed_val}));
}

const at::Generator& DefaultGenerator(c10::DeviceIndex index) {
  if (index == -1) {
    index = CurrentDeviceIndex();
  }
  TORCH_CHECK(index >= 0, "Invalid XLA device index: ", +index);
  Defaults& defaults = Defaults::Get();
  std::lock_guard<std::mutex> lock(defaults.mutex);
  at::Generator& generator = defaults.generators[index];
  if (!generator.defined()) {
    generator = NewGenerator(index);
    // It has had this seed all along, whenever it is first asked for.
    StreamOf(generator)->Rewind({{defaults.seed}, defaults.seeded_at});
  }
  return generator;
}

void SeedDefaultGenerators(uint64_t seed) {
  Defaults& defaults = Defaults::Get();
  std::lock_guard<std::mutex> lock(defaults.mutex);
  defaults.seed = seed;
  defaults.seeded_at = Stream::Now();
  for (const auto& [index, generator] : defaults.generators) {
    StreamOf(generator)->Reseed(seed);
  }
}

at::Generator GeneratorOrDefault(const std::optional<at::Generator>& generator,
                                 c10::Device device) {
  return generator && generator->defined() ? *generator
                                           : DefaultGenerator(device.index());
}

std::shared_ptr<Stream> StreamOf(const at::Generator& generator) {
  at::check_generator<at::XLAGeneratorImpl>(generator);
  const auto* impl =
      dynamic_cast<at::XLAGeneratorImpl*>(generator.unsafeGetGeneratorImpl());
  TORCH_CHECK(impl != nullptr,
              "This generator is not PyTorch/XLA's, and has no kernel of its "
              "own for this operator.");
  return impl->stream();
}

DefaultGeneratorsState::DefaultGeneratorsState() {
  Defaults& defaults = Defaults::Get();
  std::lock_guard<std::mutex> lock(defaults.mutex);
  seed_ = defaults.seed;
  seeded_at_ = defaults.seeded_at;
  for (const auto& [index, generator] : defaults.generators) {
    states_[index] = StreamOf(generator)->state();
  }
}

bool DefaultGeneratorsState::WasSeeded() const {
  Defaults& defaults = Defaults::Get();
  std::lock_guard<std::mutex> lock(defaults.mutex);
  return defaults.seeded_at != seeded_at_;
}

void DefaultGeneratorsState::Restore() const {
  Defaults& defaults = Defaults::Get();
  std::lock_guard<std::mutex> lock(defaults.mutex);
  defaults.seed = seed_;
  defaults.seeded_at = seeded_at_;
  for (const auto& [index, generator] : defaults.generators) {
    const auto it = states_.find(index);
    StreamOf(generator)->SetState(it != states_.end() ? it->second
                                                      : State{seed_});
  }
}

}  // namespace torch_xla::rng
