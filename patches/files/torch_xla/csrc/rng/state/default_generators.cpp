#include "torch_xla/csrc/rng/state/default_generators.h"

#include <memory>
#include <mutex>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/backend.h"
#include "torch_xla/csrc/rng/state/generators.h"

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
  std::map<c10::DeviceIndex, at::Generator> generators;
};

}  // namespace

const at::Generator& DefaultGenerator(c10::DeviceIndex index) {
  if (index == -1) {
    index = CurrentDeviceIndex();
  }
  TORCH_CHECK(index >= 0, "Invalid XLA device index: ", +index);
  Defaults& defaults = Defaults::Get();
  std::lock_guard<std::mutex> lock(defaults.mutex);
  at::Generator& generator = defaults.generators[index];
  if (!generator.defined()) {
    // It has been there all along, whenever it is first asked for.
    generator =
        MakeGenerator(index, std::make_shared<Stream>(State{defaults.seed}));
  }
  return generator;
}

void SeedDefaultGenerators(uint64_t seed) {
  Defaults& defaults = Defaults::Get();
  std::lock_guard<std::mutex> lock(defaults.mutex);
  defaults.seed = seed;
  for (const auto& [index, generator] : defaults.generators) {
    StreamOf(generator)->Reseed(seed);
  }
}

at::Generator GeneratorOrDefault(const std::optional<at::Generator>& generator,
                                 c10::Device device) {
  return IsGiven(generator) ? *generator : DefaultGenerator(device.index());
}

DefaultGeneratorsState::DefaultGeneratorsState() {
  Defaults& defaults = Defaults::Get();
  std::lock_guard<std::mutex> lock(defaults.mutex);
  seed_ = defaults.seed;
  for (const auto& [index, generator] : defaults.generators) {
    states_[index] = StreamOf(generator)->state();
  }
}

State DefaultGeneratorsState::Of(c10::DeviceIndex index) const {
  const auto it = states_.find(index);
  return it != states_.end() ? it->second : State{seed_};
}

void DefaultGeneratorsState::Restore() const {
  Defaults& defaults = Defaults::Get();
  std::lock_guard<std::mutex> lock(defaults.mutex);
  defaults.seed = seed_;
  for (const auto& [index, generator] : defaults.generators) {
    StreamOf(generator)->SetState(Of(index));
  }
}

void DefaultGeneratorsState::Restore(c10::DeviceIndex index) const {
  StreamOf(DefaultGenerator(index))->SetState(Of(index));
}

}  // namespace torch_xla::rng
