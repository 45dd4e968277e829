#ifndef XLA_TORCH_XLA_CSRC_RNG_PYTHON_BINDINGS_H_
#define XLA_TORCH_XLA_CSRC_RNG_PYTHON_BINDINGS_H_

#include <vector>

// PyTorch.
#include <torch/csrc/utils/pybind.h>

namespace torch_xla::rng {

namespace py = pybind11;

// Whatever traces or uploads must not hold the GIL while it waits for a lock.
using NoGil = py::call_guard<py::gil_scoped_release>;

// A static one of these adds to the module torch_xla._internal.rng_native.
struct RegisterBindings {
  explicit RegisterBindings(void (*add)(py::module_)) { All().push_back(add); }

  static std::vector<void (*)(py::module_)>& All() {
    static std::vector<void (*)(py::module_)> all;
    return all;
  }
};

inline void InitPythonBindings(py::module_ m) {
  for (const auto add : RegisterBindings::All()) {
    add(m);
  }
}

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_PYTHON_BINDINGS_H_
