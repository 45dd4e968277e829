#ifndef XLA_TORCH_XLA_CSRC_XLA_RNG_BACKEND_H_
#define XLA_TORCH_XLA_CSRC_XLA_RNG_BACKEND_H_

// PyTorch.
#include <torch/csrc/lazy/backend/backend_device.h>
#include <torch/csrc/lazy/core/ir.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/backend.h"

namespace torch_xla::rng {

// What the graph executor tells rng/. See Note [RNG state as graph data].
void NoteGraphLaunched(const torch::lazy::BackendDevice& device);
void NoteStepEnded(const torch::lazy::BackendDevice& device);

// The two steps of TraceDraw(): a node, and tensors for some of its `outputs`.
torch::lazy::NodePtr MakeDrawNode(const DrawSpec& draw, uint64_t distance,
                                  at::TensorList operands);
std::vector<at::Tensor> MakeResults(const torch::lazy::NodePtr& node,
                                    const std::vector<size_t>& outputs,
                                    const at::Tensor& state,
                                    c10::ScalarType dtype);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_XLA_RNG_BACKEND_H_
