#ifndef XLA_TORCH_XLA_CSRC_RNG_LOWERING_ATTEMPTS_H_
#define XLA_TORCH_XLA_CSRC_RNG_LOWERING_ATTEMPTS_H_

#include <functional>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/samplers.h"

namespace torch_xla::rng {

// What the samplers share that try again until a value is accepted. No such
// value is negative, so a negative one marks an element that is still pending.

// What each element has before its first attempt.
constexpr double kPending = -1;

// Makes attempt number `count`, a U32 scalar, at elements whose last attempt
// returned `last`.
using Attempt = std::function<xla::XlaOp(
    const Origin&, xla::XlaOp count, xla::XlaOp last, const Ops& parameters)>;

// Makes attempts until each element that is `wanted` has a value, and so none
// if no element is. The others get 0.
xla::XlaOp Repeat(const SamplerArgs& args, xla::XlaOp wanted,
                  const Ops& parameters, const Attempt& attempt);

// Numbers of attempts from here on are free for other uses.
constexpr uint32_t kSpareAttempt = 1 << 16;

// The i-th tensor operand, with the draw's sizes and the type to compute in.
xla::XlaOp Input(const SamplerArgs& args, size_t i);

// `value`, with the type and the sizes of `like`.
xla::XlaOp Filled(xla::XlaOp like, double value);

xla::XlaOp IsFiniteAndNotNegative(xla::XlaOp x);

// It would take a transfer to the host to raise an error.
xla::XlaOp NanUnless(xla::XlaOp valid, xla::XlaOp value);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_LOWERING_ATTEMPTS_H_
