// PyTorch has these hooks from 2.10 on.
#if __has_include(<ATen/detail/XLAHooksInterface.h>)

#include <string>

// PyTorch.
#include <ATen/detail/XLAHooksInterface.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/backend.h"
#include "torch_xla/csrc/rng/state/generators.h"
#include "torch_xla/csrc/status.h"
#include "torch_xla/csrc/xla_generator.h"

namespace torch_xla::detail {

struct XLAHooks : at::XLAHooksInterface {
  // The registry of PyTorch 2.13 passes no argument, and that of 2.10 one.
  explicit XLAHooks(at::XLAHooksArgs = {}) {}

  // The runtime starts with the first tensor, so that torch_xla.launch can
  // still be called after seeding.
  void init() const override {}

  bool hasXLA() const override { return true; }

  std::string showConfig() const override { return "  - PyTorch/XLA\n"; }

  bool hasPrimaryContext(at::DeviceIndex) const override {
    return rng::IsRuntimeStarted();
  }

  at::DeviceIndex getCurrentDevice() const override {
    return rng::CurrentDeviceIndex();
  }

  // An index can be checked only once the runtime knows its devices.
  const at::Generator& getDefaultGenerator(
      at::DeviceIndex index) const override {
    if (rng::IsRuntimeStarted()) {
      XLA_THROW_IF_ERROR(at::detail::GetDefaultXLAGenerator(index).status());
    }
    return rng::DefaultGenerator(index);
  }

  at::Generator getNewGenerator(at::DeviceIndex index) const override {
    if (index == -1 || !rng::IsRuntimeStarted()) {
      return rng::MakeGenerator(index);
    }
    XLA_ASSIGN_OR_THROW(at::Generator generator,
                        at::detail::CreateXLAGenerator(index));
    return generator;
  }
};

}  // namespace torch_xla::detail

namespace at {
// PyTorch looks the hooks up by this very spelling.
REGISTER_XLA_HOOKS(torch_xla::detail::XLAHooks)
}  // namespace at

#endif
