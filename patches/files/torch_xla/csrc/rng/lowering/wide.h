#ifndef XLA_TORCH_XLA_CSRC_RNG_LOWERING_WIDE_H_
#define XLA_TORCH_XLA_CSRC_RNG_LOWERING_WIDE_H_

#include <cstdint>
#include <utility>
#include <vector>

// OpenXLA.
#include "xla/hlo/builder/xla_builder.h"

namespace torch_xla::rng {

// A 64-bit unsigned integer as two U32 words, either of which may be a scalar.
// TPUs emulate U64, and some devices narrow it to 32 bits without a word, which
// would make the stream repeat. Arithmetic wraps at 2^64.
struct Wide {
  xla::XlaOp low;
  xla::XlaOp high;
};

// A scalar constant in the builder of `like`.
Wide WideConstant(xla::XlaOp like, uint64_t value);
Wide Widen(xla::XlaOp word);

// To one U64 and back, where 64-bit types are at hand.
xla::XlaOp Join(const Wide& x);
Wide Split(xla::XlaOp x);

Wide operator+(const Wide& a, const Wide& b);
Wide operator-(const Wide& a, const Wide& b);
Wide operator*(const Wide& a, const Wide& b);
// `bits` is below 32.
Wide operator>>(const Wide& x, int bits);

xla::XlaOp Less(const Wide& a, const Wide& b);
xla::XlaOp Equal(const Wide& a, const Wide& b);
Wide Choose(xla::XlaOp condition, const Wide& on_true, const Wide& on_false);

// The whole product of two words.
Wide MultiplyWords(xla::XlaOp a, xla::XlaOp b);

// The quotient and the remainder, given (2^64 - 1) / divisor as `reciprocal`.
// Neither CPUs nor TPUs have a vector division. If `divisor` is 0, which stands
// for 2^64, the remainder is `x`.
std::pair<Wide, Wide> Divide(const Wide& x, const Wide& divisor,
                             const Wide& reciprocal);
std::pair<Wide, Wide> Divide(const Wide& x, uint64_t divisor);

// Broadcasts a vector along `dim` of `sizes`. Scalar words stay scalars.
Wide Along(const Wide& x, const std::vector<int64_t>& sizes, int64_t dim);

// For each element, the sum of its coordinates times `strides`. Built from
// iotas, so each shard can compute its own. The low word has the shape `sizes`.
Wide StridedIndex(xla::XlaBuilder* builder, const std::vector<int64_t>& sizes,
                  const std::vector<int64_t>& strides);

std::vector<int64_t> RowMajorStrides(const std::vector<int64_t>& sizes);

// Each element's row-major index, within its row if `per_row`.
Wide LinearIndex(xla::XlaBuilder* builder, const std::vector<int64_t>& sizes,
                 bool per_row = false);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_LOWERING_WIDE_H_
