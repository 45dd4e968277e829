// A PrivateUse1 device whose memory is the host's and whose kernels are the
// CPU's. Its generators are its own, and each wraps a CPU generator.
// The steps are those of "Giving a backend a generator" in the manual.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/poisson_compositeexplicitautograd_dispatch.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/library.h>

#include <cstdlib>

namespace {

constexpr auto kToy = c10::DeviceType::PrivateUse1;
const c10::Device kDevice(kToy, 0);
const c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);

// TOY_STEPS=N shows the backend as it is after step N.
bool Taken(int step) {
  const char* steps = std::getenv("TOY_STEPS");
  return steps == nullptr || step <= std::atoi(steps);
}

// Step 1: a generator, and the two hooks that hand it out.
struct ToyGenerator final : c10::GeneratorImpl {
  explicit ToyGenerator(at::Generator host = at::detail::createCPUGenerator())
      : GeneratorImpl(kDevice, kKeys), host(std::move(host)) {}

  static c10::DeviceType device_type() { return kToy; }
  void set_current_seed(uint64_t seed) override { host.set_current_seed(seed); }
  uint64_t current_seed() const override { return host.current_seed(); }
  uint64_t seed() override { return host.seed(); }
  // There is no offset, but pickle saves and restores one for every device.
  void set_offset(uint64_t offset) override {
    TORCH_CHECK(offset == 0, "a toy generator has no offset");
  }
  uint64_t get_offset() const override { return 0; }
  void set_state(const c10::TensorImpl& state) override {
    host.unsafeGetGeneratorImpl()->set_state(state);
  }
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    return host.unsafeGetGeneratorImpl()->get_state();
  }
  ToyGenerator* clone_impl() const override {
    return new ToyGenerator(host.clone());
  }

  at::Generator host;
};

const at::Generator& DefaultGenerator() {
  static const at::Generator generator = at::make_generator<ToyGenerator>();
  return generator;
}

struct DeviceHooks : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
};

struct GeneratorHooks final : DeviceHooks {
  const at::Generator& getDefaultGenerator(c10::DeviceIndex) const override {
    return DefaultGenerator();
  }
  at::Generator getNewGenerator(c10::DeviceIndex) const override {
    return at::make_generator<ToyGenerator>();
  }
};

struct ToyAllocator final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    void* data = c10::alloc_cpu(bytes);
    return {data, data, &c10::free_cpu, kDevice};
  }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
} allocator;

// One device and one stream, on which all work is done at once.
struct ToyGuard final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return kToy; }
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }
  c10::Device getDevice() const override { return kDevice; }
  c10::Device exchangeDevice(c10::Device) const override { return kDevice; }
  void setDevice(c10::Device) const override {}
  void uncheckedSetDevice(c10::Device) const noexcept override {}
  c10::Stream getStream(c10::Device) const override {
    return c10::Stream(c10::Stream::DEFAULT, kDevice);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    return stream;
  }
  void record(void**, const c10::Stream&, c10::DeviceIndex,
              c10::EventFlag) const override {}
  void block(void*, const c10::Stream&) const override {}
};

// The same memory as a CPU tensor.
at::Tensor OnHost(const at::Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  const c10::Storage& storage = tensor.storage();
  at::Tensor alias = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage({}, storage.nbytes(),
                   c10::DataPtr(storage.mutable_data(), c10::kCPU)),
      c10::DispatchKeySet(c10::DispatchKey::CPU), tensor.dtype());
  alias.unsafeGetTensorImpl()->set_sizes_and_strides(
      tensor.sizes(), tensor.strides(), tensor.storage_offset());
  return alias;
}

at::Tensor Empty(at::IntArrayRef size, std::optional<at::ScalarType> dtype,
                 std::optional<at::Layout>, std::optional<at::Device>,
                 std::optional<bool>, std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(size, &allocator, kKeys,
                                   c10::dtype_or_default(dtype), format);
}

at::Tensor EmptyStrided(at::IntArrayRef size, at::IntArrayRef stride,
                        std::optional<at::ScalarType> dtype,
                        std::optional<at::Layout>, std::optional<at::Device>,
                        std::optional<bool>) {
  return at::detail::empty_strided_generic(size, stride, &allocator, kKeys,
                                           c10::dtype_or_default(dtype));
}

at::Tensor CopyFrom(const at::Tensor& from, const at::Tensor& to, bool) {
  OnHost(to).copy_(OnHost(from));
  return to;
}

at::Tensor CopyFromAndResize(const at::Tensor& from, const at::Tensor& to) {
  return CopyFrom(from, to.resize_(from.sizes()), false);
}

// Step 3: the CPU's kernel takes no generator, so it would use the CPU's.
std::tuple<at::Tensor, at::Tensor> NativeDropout(const at::Tensor& input,
                                                 double p,
                                                 std::optional<bool> train) {
  at::Tensor mask = at::empty_like(input, input.options().dtype(at::kBool));
  if (!train.value_or(true)) return {input.clone(), mask.fill_(true)};
  mask.bernoulli_(1 - p);
  return {input.mul(mask).mul(p == 1 ? 0 : 1 / (1 - p)), mask};
}

// Step 3: torch's own kernel draws before it looks at `out`.
at::Tensor& PoissonOut(const at::Tensor& rates,
                       std::optional<at::Generator> generator,
                       at::Tensor& out) {
  TORCH_CHECK(out.device() == rates.device(), "Expected out on ",
              rates.device(), " but found it on ", out.device());
  return at::compositeexplicitautograd::poisson_outf(rates, generator, out);
}

// Views and resizing touch no element, so the CPU's kernels serve as they are.
void Metadata(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
}

// Step 3: the CPU's kernel gets the device's generator, even if none is named.
void PassGenerator(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const auto& arguments = op.schema().arguments();
  bool on_device = false;
  for (const c10::IValue& value : torch::jit::last(*stack, arguments.size())) {
    on_device |= value.isTensor() && value.toTensor().is_privateuseone();
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].name() != "generator") continue;
    // A toy generator alone is enough to dispatch a CPU op here.
    TORCH_CHECK(on_device,
                "Expected a 'cpu' device type for generator but found 'toy'");
    c10::IValue& value = torch::jit::peek(*stack, i, arguments.size());
    value = at::get_generator_or_default<ToyGenerator>(
                value.toOptional<at::Generator>(), DefaultGenerator())
                ->host;
  }
}

void RunOnHost(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  static const bool taken = Taken(3);
  if (taken) PassGenerator(op, stack);
  at::native::cpu_fallback(op, stack);
}

const bool registered = [] {
  c10::SetAllocator(kToy, &allocator);
  at::RegisterPrivateUse1HooksInterface(Taken(1) ? new GeneratorHooks()
                                                 : new DeviceHooks());
  return true;
}();

C10_REGISTER_GUARD_IMPL(PrivateUse1, ToyGuard);

TORCH_LIBRARY(toy, m) {
  m.def("default_generator", [] { return DefaultGenerator(); });
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  m.impl("empty.memory_format", Empty);
  m.impl("empty_strided", EmptyStrided);
  m.impl("_copy_from", CopyFrom);
  m.impl("_copy_from_and_resize", CopyFromAndResize);
  if (Taken(3)) {
    m.impl("native_dropout", NativeDropout);
    m.impl("poisson.out", PoissonOut);
  }
  for (const char* name : {"as_strided", "view", "_reshape_alias", "unfold",
                           "view_as_real", "view_as_complex", "resize_"}) {
    m.impl(name, torch::CppFunction::makeFromBoxedFunction<&Metadata>());
  }
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, m) {
  m.fallback(torch::CppFunction::makeFromBoxedFunction<&RunOnHost>());
}

}  // namespace
