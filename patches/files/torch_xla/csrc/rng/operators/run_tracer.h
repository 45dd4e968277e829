#ifndef XLA_TORCH_XLA_CSRC_RNG_OPERATORS_RUN_TRACER_H_
#define XLA_TORCH_XLA_CSRC_RNG_OPERATORS_RUN_TRACER_H_

// PyTorch/XLA.
#include "torch_xla/csrc/rng/backend.h"

namespace torch_xla::rng {

// Result `row` of TraceDraw() for a batch; see Note [Runs of draws]. Calls in a
// row for the same batch add it to the graph once. Like what backend.h
// declares, it is defined outside of this folder.
at::Tensor TraceBatchRow(const DrawSpec& batch, uint64_t distance,
                         at::TensorList operands, c10::ScalarType dtype,
                         int64_t row);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_OPERATORS_RUN_TRACER_H_
