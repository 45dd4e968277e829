// What the dispatch checks cannot do from Python: make a third party's generator, and read the
// dispatch keys of any generator. Loaded with ctypes, so it needs none of torch's heavy headers.

#include <torch/csrc/Generator.h>

namespace {

// Its kernels are registered from Python under CustomRNGKeyId, and need nothing but the seed.
class ThirdPartyGenerator : public c10::GeneratorImpl {
 public:
  ThirdPartyGenerator(c10::Device device, uint64_t seed)
      : GeneratorImpl(device, c10::DispatchKeySet(c10::DispatchKey::CustomRNGKeyId)),
        seed_(seed) {}

  void set_current_seed(uint64_t seed) override { seed_ = seed; }
  uint64_t current_seed() const override { return seed_; }
  uint64_t seed() override { unsupported(); }
  void set_offset(uint64_t) override { unsupported(); }
  uint64_t get_offset() const override { unsupported(); }
  void set_state(const c10::TensorImpl&) override { unsupported(); }
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override { unsupported(); }

 private:
  [[noreturn]] static void unsupported() {
    C10_THROW_ERROR(NotImplementedError, "the third-party generator has only a seed");
  }

  GeneratorImpl* clone_impl() const override { return new ThirdPartyGenerator(device_, seed_); }

  uint64_t seed_;
};

}  // namespace

extern "C" PyObject* third_party_generator(const char* device, uint64_t seed) {
  return THPGenerator_Wrap(at::make_generator<ThirdPartyGenerator>(c10::Device(device), seed));
}

extern "C" PyObject* dispatch_keys(PyObject* generator) {
  const auto keys = reinterpret_cast<THPGenerator*>(generator)->cdata.key_set();
  return PyUnicode_FromString(c10::toString(keys).c_str());
}
