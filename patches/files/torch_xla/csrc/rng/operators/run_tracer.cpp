#include "torch_xla/csrc/rng/operators/run_tracer.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/operators/trace.h"
#include "torch_xla/csrc/rng/spec/cuda_layout.h"
#include "torch_xla/csrc/rng/spec/runs.h"

namespace torch_xla::rng {
namespace {

std::vector<at::Tensor> TraceInRun(const Position& position, DrawSpec draw,
                                   const Distribution& distribution,
                                   const Operands& operands,
                                   c10::ScalarType dtype) {
  std::any& history = position.anchor->history;
  Runs& runs = history.has_value() ? std::any_cast<Runs&>(history)
                                   : history.emplace<Runs>();
  const int64_t row = runs.Place(draw, distribution.numbers, position.distance);
  if (draw.batch_rows > 0 && !operands.constant_numbers) {
    const uint64_t first = position.distance - row * GetIncrement(draw);
    return {TraceBatchRow(draw, first, operands.tensors, dtype, row)};
  }
  draw.batch_rows = 0;
  return TraceDraw(draw, position.distance, operands.tensors, dtype);
}

const bool kRunsRegistered = (trace_shared = TraceInRun);

}  // namespace
}  // namespace torch_xla::rng
