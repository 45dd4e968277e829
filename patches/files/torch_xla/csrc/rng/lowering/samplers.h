#ifndef XLA_TORCH_XLA_CSRC_RNG_SAMPLERS_H_
#define XLA_TORCH_XLA_CSRC_RNG_SAMPLERS_H_

#include <vector>

// OpenXLA.
#include "xla/hlo/builder/xla_builder.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/layout/draw.h"
#include "torch_xla/csrc/rng/lowering/bit_generator.h"
#include "torch_xla/csrc/rng/lowering/hlo_util.h"
#include "torch_xla/csrc/rng/lowering/lowering.h"

namespace torch_xla::rng {

// A draw that is not empty, with its operands unpacked; see draw.h.
struct SamplerArgs {
  const Draw& draw;
  // The type of the result.
  xla::PrimitiveType type;
  Origin origin;
  const Lowering& lowering;
  // Scalars.
  std::vector<Wide> numbers;
  Ops inputs;

  Bits ElementBits(int part = 0) const {
    return GetBitGenerator(draw.target).ForElements(origin, draw, part);
  }
};

// A sampler may return a wider type than args.type, if it has rounded already.

// elementwise_samplers.cpp: CUDA's transforms, of a fixed number of words.
xla::XlaOp BuildElementwise(const SamplerArgs& args);
Ops BuildDropout(const SamplerArgs& args);
Ops BuildRrelu(const SamplerArgs& args);

// index_samplers.cpp: CUDA's algorithms.
xla::XlaOp BuildPermutation(const SamplerArgs& args);
xla::XlaOp BuildMultinomial(const SamplerArgs& args);

// rejection_samplers.cpp: CUDA's distributions, but not its values.
xla::XlaOp BuildPoisson(const SamplerArgs& args);
xla::XlaOp BuildGamma(const SamplerArgs& args);
xla::XlaOp BuildDirichlet(const SamplerArgs& args);
xla::XlaOp BuildBinomial(const SamplerArgs& args);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_SAMPLERS_H_
