#ifndef XLA_TORCH_XLA_CSRC_RNG_STATE_GENERATORS_H_
#define XLA_TORCH_XLA_CSRC_RNG_STATE_GENERATORS_H_

#include <memory>
#include <optional>

// PyTorch.
#include <ATen/core/Generator.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/state/shared_state.h"

namespace torch_xla::rng {

// The first two are defined with the generator's class, in xla_generator.cpp.
// Generators are host state, so neither starts the runtime.

// A generator for `state`, or else with PyTorch's default seed. As on CUDA, it
// can draw on any device of its type, and `index` may be -1.
at::Generator MakeGenerator(c10::DeviceIndex index,
                            std::shared_ptr<SharedState> state = nullptr);

// Throws unless `generator` is one of those.
std::shared_ptr<SharedState> GetSharedState(const at::Generator& generator);

inline bool IsGiven(const std::optional<at::Generator>& generator) {
  return generator && generator->defined();
}

// Whether an operator on `device` has to fall back to the CPU, to give the
// numbers of a generator from there. CUDA refuses such a generator, but XLA
// programs rely on it. Throws for an XLA generator on another device.
inline bool HasCpuGenerator(const std::optional<at::Generator>& generator,
                            c10::Device device) {
  const bool xla = IsGiven(generator) && generator->device().is_xla();
  // It has the XLA dispatch key, and so brings any call to XLA's kernel.
  TORCH_CHECK(!xla || device.is_xla(), "Expected a '", device.type(),
              "' device type for generator but found 'xla'");
  return IsGiven(generator) && !xla;
}

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_STATE_GENERATORS_H_
