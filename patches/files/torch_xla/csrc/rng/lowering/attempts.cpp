#include "torch_xla/csrc/rng/lowering/attempts.h"

#include <cmath>

namespace torch_xla::rng {

using xla::XlaOp;

XlaOp Repeat(const SamplerArgs& args, XlaOp wanted, const Ops& parameters,
             const Attempt& attempt) {
  // Valid parameters need this many with a probability far below 1e-30.
  constexpr uint32_t kMaxAttempts = 128;
  // The loop changes one array, or XLA would compute an attempt once for each.
  enum { kValue, kCount, kOrigin, kParameters = kOrigin + Origin::kNumWords };
  const XlaOp like = parameters[0];
  const XlaOp first =
      xla::Select(wanted, Filled(like, kPending), Filled(like, 0));
  const auto pending = [](const Ops& x) {
    return xla::Lt(x[kValue], Like(x[kValue], 0));
  };
  return Loop(
      Concatenate(Concatenate({first, U32(like, 0)}, args.origin.Words()),
                  parameters),
      [&](const Ops& x) {
        return pending(x) & xla::Lt(x[kCount], U32(x[kCount], kMaxAttempts));
      },
      [&](Ops x) {
        const XlaOp count = x[kCount];
        Ops own(x.begin() + kParameters, x.end());
        // Or XLA would store every array that follows from them alone.
        for (XlaOp& parameter : own) {
          parameter = parameter +
                      To(KeepInLoop(U32(count, 0), count), TypeOf(parameter));
        }
        const XlaOp next = attempt(args.origin.InLoop(x, kOrigin, count), count,
                                   x[kValue], own);
        x[kValue] = xla::Select(pending(x), next, x[kValue]);
        x[kCount] = count + U32(count, 1);
        return x;
      })[kValue];
}

XlaOp Input(const SamplerArgs& args, size_t i) {
  return Expand(To(args.inputs[i], ComputeType(args.type)), args.draw.sizes);
}

XlaOp Filled(XlaOp like, double value) {
  return Expand(Like(like, value), SizesOf(like));
}

XlaOp IsFiniteAndNotNegative(XlaOp x) {
  return xla::Ge(x, Like(x, 0)) & xla::Lt(x, Like(x, INFINITY));
}

XlaOp NanUnless(XlaOp valid, XlaOp value) {
  return xla::Select(valid, value, Filled(value, NAN));
}

}  // namespace torch_xla::rng
