#include "torch_xla/csrc/rng/state/generators.h"

// PyTorch.
#include <c10/core/impl/VirtualGuardImpl.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/backend.h"
#include "torch_xla/csrc/rng/state/capture.h"

namespace torch_xla::rng {

c10::DeviceIndex CurrentDeviceIndex() {
  return IsRuntimeStarted()
             ? c10::impl::VirtualGuardImpl(at::kXLA).getDevice().index()
             : 0;
}

at::Generator NewGenerator(c10::DeviceIndex index) {
  return MakeGenerator(index, Capture::NewStream({c10::default_rng_seed_val}));
}

std::shared_ptr<Stream> StreamOf(const at::Generator& generator) {
  return Capture::Visible(GetStream(generator));
}

bool DrawsOnCpu(const std::optional<at::Generator>& generator,
                c10::Device device) {
  if (!IsGiven(generator)) {
    return false;
  }
  if (generator->device().is_xla()) {
    // It has the XLA dispatch key, and so brings any call to XLA's kernel.
    TORCH_CHECK(device.is_xla(), "Expected a '", device.type(),
                "' device type for generator but found 'xla'");
    return false;
  }
  TORCH_CHECK(Capture::Current() == nullptr,
              "A CPU generator would give every run of this traced code, "
              "such as every iteration of a loop, the same numbers. Use "
              "torch.Generator(\"xla\").");
  return true;
}

}  // namespace torch_xla::rng
