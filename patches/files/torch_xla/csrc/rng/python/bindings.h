#ifndef XLA_TORCH_XLA_CSRC_RNG_PYTHON_BINDINGS_H_
#define XLA_TORCH_XLA_CSRC_RNG_PYTHON_BINDINGS_H_

// PyTorch.
#include <torch/csrc/utils/pybind.h>

namespace torch_xla::rng {

// Defines in `m` what torch_xla/_internal/rng needs.
void InitPythonBindings(pybind11::module_ m);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_PYTHON_BINDINGS_H_
