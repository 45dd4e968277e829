#ifndef XLA_TORCH_XLA_CSRC_RNG_OPERATORS_DISTRIBUTIONS_H_
#define XLA_TORCH_XLA_CSRC_RNG_OPERATORS_DISTRIBUTIONS_H_

#include <cstdint>
#include <optional>
#include <vector>

// PyTorch.
#include <c10/core/ScalarType.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/spec/draw_spec.h"

namespace torch_xla::rng {

// A sampler with its numbers, as listed in draw_spec.h. No numbers at all
// select the standard form of a sampler that has one.
struct Distribution {
  Sampler sampler;
  // The bits of a float, a double or an integer.
  std::vector<uint64_t> numbers;
};

// Each checks the arguments of the operator of that name as ATen does, and
// rounds them as CUDA does for a result that is stored as `dtype`.

Distribution Uniform(c10::ScalarType dtype, double from, double to);
Distribution Normal(c10::ScalarType dtype, double mean, double std);
Distribution LogNormal(c10::ScalarType dtype, double mean, double std);
Distribution Exponential(c10::ScalarType dtype, double lambd);
Distribution Cauchy(c10::ScalarType dtype, double median, double sigma);
Distribution Geometric(c10::ScalarType dtype, double p);
Distribution Bernoulli(c10::ScalarType dtype, double p);
Distribution Random(c10::ScalarType dtype);
Distribution RandomFromTo(c10::ScalarType dtype, int64_t from,
                          std::optional<int64_t> to);
Distribution Dropout(c10::ScalarType dtype, double p);
Distribution Rrelu(c10::ScalarType dtype, double lower, double upper);

// Throws unless `dtype` can hold a permutation of `n`.
void CheckPermutation(c10::ScalarType dtype, int64_t n);
// Throws unless `dtype` is a floating-point type of at least 16 bits.
void CheckFloating(const char* op, c10::ScalarType dtype);
// The same, but integers and bool pass as well.
void CheckReal(const char* op, c10::ScalarType dtype);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_OPERATORS_DISTRIBUTIONS_H_
