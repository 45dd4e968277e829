#ifndef XLA_TORCH_XLA_CSRC_RNG_HLO_UTIL_H_
#define XLA_TORCH_XLA_CSRC_RNG_HLO_UTIL_H_

#include <cstdint>
#include <functional>
#include <vector>

// OpenXLA.
#include "xla/hlo/builder/xla_builder.h"

namespace torch_xla::rng {

using Ops = std::vector<xla::XlaOp>;

xla::PrimitiveType TypeOf(xla::XlaOp x);
std::vector<int64_t> SizesOf(xla::XlaOp x);

// Scalar constants in the builder of `like`: a U64, and one of its type.
xla::XlaOp U64(xla::XlaOp like, uint64_t value);
xla::XlaOp Like(xla::XlaOp like, double value);

// Converts, unless `x` has that type already.
xla::XlaOp To(xla::XlaOp x, xla::PrimitiveType type);

// Broadcasts as PyTorch does.
xla::XlaOp Expand(xla::XlaOp x, const std::vector<int64_t>& sizes);

// Each element's row-major index, as a U64, counting only the dimensions from
// `first_dim` on. Built from iotas, so each shard can compute its own.
xla::XlaOp LinearIndex(xla::XlaBuilder* builder,
                       const std::vector<int64_t>& sizes, size_t first_dim = 0);

// table[index] for a table of rank 1.
xla::XlaOp Lookup(xla::XlaOp table, xla::XlaOp index);

// A computation of scalars with the given types.
xla::XlaComputation ScalarComputation(
    const std::vector<xla::PrimitiveType>& types,
    const std::function<xla::XlaOp(const Ops&)>& fn);

// Replaces `values` by step(values) while any element of unfinished(values) is
// true. The functions are traced in other builders and must capture no op.
Ops Loop(const Ops& values,
         const std::function<xla::XlaOp(const Ops&)>& unfinished,
         const std::function<Ops(const Ops&)>& step);

// `x`, a U64, made to depend on a loop's `count`. XLA would otherwise move all
// that is computed from `x` out of the loop, and compile a kernel for each such
// value: twenty of them for the round keys of one Philox.
xla::XlaOp KeepInLoop(xla::XlaOp x, xla::XlaOp count);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_HLO_UTIL_H_
