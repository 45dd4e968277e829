#ifndef XLA_TORCH_XLA_CSRC_RNG_STATE_INHERITED_H_
#define XLA_TORCH_XLA_CSRC_RNG_STATE_INHERITED_H_

#include <memory>
#include <string>
#include <utility>

// PyTorch.
#include <ATen/ThreadLocalPythonObjects.h>

namespace torch_xla::rng {

// A thread-local T that autograd hands on to the threads of a backward pass.
// PyTorch has one such store that a library can add to. It is meant for Python
// objects, so the entry is a null one that carries the T along.
template <typename T>
class Inherited {
 public:
  explicit Inherited(std::string key) : key_(std::move(key)) {}

  std::shared_ptr<T> Get() const {
    return Store::contains(key_) ? static_cast<Entry&>(*Store::get(key_)).value
                                 : nullptr;
  }

  void Set(std::shared_ptr<T> value) const {
    Store::set(key_, std::make_shared<Entry>(std::move(value)));
  }

 private:
  using Store = at::impl::ThreadLocalPythonObjects;

  struct Entry : c10::SafePyObject {
    explicit Entry(std::shared_ptr<T> value)
        : SafePyObject(nullptr, nullptr), value(std::move(value)) {}

    const std::shared_ptr<T> value;
  };

  const std::string key_;
};

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_STATE_INHERITED_H_
