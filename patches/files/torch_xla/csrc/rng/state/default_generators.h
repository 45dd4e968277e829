#ifndef XLA_TORCH_XLA_CSRC_RNG_STATE_DEFAULT_GENERATORS_H_
#define XLA_TORCH_XLA_CSRC_RNG_STATE_DEFAULT_GENERATORS_H_

#include <cstdint>
#include <map>
#include <optional>

// PyTorch.
#include <ATen/core/Generator.h>
#include <c10/core/Device.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/state/stream.h"

namespace torch_xla::rng {

// The generator that draws on a device use unless they are given one. -1 means
// the current device. Until it is seeded it has the same seed on every device
// and host, which SPMD needs.
const at::Generator& DefaultGenerator(c10::DeviceIndex index = -1);

// Seeds the default generator of every device, known yet or not.
void SeedDefaultGenerators(uint64_t seed);

// `generator` if there is one, or else the default generator of `device`.
at::Generator GeneratorOrDefault(const std::optional<at::Generator>& generator,
                                 c10::Device device);

// The state of all default generators at the time of construction.
class DefaultGeneratorsState {
 public:
  DefaultGeneratorsState();

  void Restore() const;
  void Restore(c10::DeviceIndex index) const;

 private:
  State Of(c10::DeviceIndex index) const;

  uint64_t seed_;
  std::map<c10::DeviceIndex, State> states_;
};

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_STATE_DEFAULT_GENERATORS_H_
