#ifndef XLA_TORCH_XLA_CSRC_RNG_OPERATORS_ROWS_H_
#define XLA_TORCH_XLA_CSRC_RNG_OPERATORS_ROWS_H_

#include <optional>
#include <vector>

// PyTorch.
#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/operators/distributions.h"
#include "torch_xla/csrc/rng/operators/trace.h"

// Draws whose rows each come from a generator of their own. Their graph does
// not depend on the generators.
namespace torch_xla::rng {

// Advances each row's generator, in order, as a draw of floating-point numbers
// for that row would. Returns an int32 tensor with a row for each, which starts
// with the 4 words of the state. It has a column for each word that a row
// reserved, so that a draw of another size can be refused even in a compiled
// graph, where only shapes are known.
at::Tensor ReserveRows(
    const Output& output,
    const std::vector<std::optional<at::Generator>>& generators);

int64_t GetStateColumns(const Output& output);

// The same as stacking one draw for each row of `states`.
at::Tensor SampleRows(const Distribution& distribution, const Output& output,
                      const at::Tensor& states);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_OPERATORS_ROWS_H_
