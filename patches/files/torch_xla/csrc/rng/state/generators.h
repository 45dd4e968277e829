#ifndef XLA_TORCH_XLA_CSRC_RNG_STATE_GENERATORS_H_
#define XLA_TORCH_XLA_CSRC_RNG_STATE_GENERATORS_H_

#include <memory>
#include <optional>

// PyTorch.
#include <ATen/core/Generator.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/state/stream.h"

namespace torch_xla::rng {

// Generators are host state, so nothing here starts the runtime.

// The index of the current XLA device. Before the runtime starts it is 0.
c10::DeviceIndex CurrentDeviceIndex();

// A new generator with PyTorch's default seed.
at::Generator NewGenerator(c10::DeviceIndex index);

// The stream of an XLA generator as this thread sees it; see Note [Capturing
// draws].
std::shared_ptr<Stream> StreamOf(const at::Generator& generator);

inline bool IsGiven(const std::optional<at::Generator>& generator) {
  return generator && generator->defined();
}

// Whether an operator on `device` has to fall back to the CPU, to give the
// numbers of a generator from there. CUDA refuses such a generator, but XLA
// programs rely on it. Throws for an XLA generator on another device.
bool DrawsOnCpu(const std::optional<at::Generator>& generator,
                c10::Device device);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_STATE_GENERATORS_H_
