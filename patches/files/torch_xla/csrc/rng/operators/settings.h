#ifndef XLA_TORCH_XLA_CSRC_RNG_OPERATORS_SETTINGS_H_
#define XLA_TORCH_XLA_CSRC_RNG_OPERATORS_SETTINGS_H_

#include <cstdint>
#include <string>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/spec/target.h"

namespace torch_xla::rng {

// Follows the kind of device, unless $XLA_RNG_LOWERING or
// $XLA_RNG_DEVICE_KIND says otherwise.
Target GetTarget();

// Whether the lowerings have been compiled for this kind of device, and for the
// kind that it stands in for.
bool IsKnownDevice();

// The number of resident threads of the GPU to follow. Starts as
// $XLA_RNG_RESIDENT_THREADS, or else an H100 SXM's.
int64_t GetResidentThreads();
// Takes a number in decimal, or the name of a GPU.
void SetResidentThreads(const std::string& threads);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_OPERATORS_SETTINGS_H_
