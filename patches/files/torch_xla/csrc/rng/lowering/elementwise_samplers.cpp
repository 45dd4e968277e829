#include <cmath>
#include <limits>

// PyTorch.
#include <c10/util/Exception.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/float_math.h"
#include "torch_xla/csrc/rng/lowering/samplers.h"

namespace torch_xla::rng {
namespace {

// The i-th number, in the type in which the draw is computed.
xla::XlaOp Number(const SamplerArgs& args, size_t i) {
  return FloatFromBits(args.numbers[i], ComputeType(args.type));
}

xla::XlaOp Uniform(const SamplerArgs& args, xla::XlaOp u) {
  // u is in (0, 1], and the result has to be in [low, high).
  const bool standard = args.draw.standard;
  const xla::XlaOp low = standard ? Like(u, 0) : Number(args, 0);
  const xla::XlaOp high = standard ? Like(u, 1) : Number(args, 2);
  const xla::XlaOp x = RoundTo(
      standard ? u : FusedMultiplyAdd(u, args.numbers[1], low), args.type);
  return xla::Select(xla::Eq(x, high), low, x);
}

xla::XlaOp Normal(const SamplerArgs& args, const Bits& bits) {
  const xla::XlaOp z = bits.Normal(ComputeType(args.type));
  return args.draw.standard ? z : z * Number(args, 1) + Number(args, 0);
}

xla::XlaOp Exponential(const SamplerArgs& args, xla::XlaOp u) {
  // log(1) is replaced, so that the result is never 0.
  const double gap = TypeOf(u) == xla::F64 ? 0x1p-53 : 0x1p-24;
  const xla::XlaOp log =
      xla::Select(xla::Ge(u, Like(u, 1 - gap)), Like(u, -gap), xla::Log(u));
  return args.draw.standard ? -log : Number(args, 0) * log;
}

xla::XlaOp Cauchy(const SamplerArgs& args, xla::XlaOp u) {
  if (TypeOf(u) == xla::F32) {
    constexpr float kEpsilon = std::numeric_limits<float>::epsilon();
    u = xla::Min(xla::Max(u, Like(u, kEpsilon)), Like(u, 1 - kEpsilon));
  }
  return Number(args, 0) +
         Number(args, 1) * xla::Tan(Like(u, M_PI) * (u - Like(u, 0.5)));
}

// Casts a signed integer the way C++ does: to a half type by way of float.
xla::XlaOp CastInteger(const SamplerArgs& args, const Wide& x) {
  switch (args.type) {
    case xla::F16:
    case xla::BF16:
    case xla::F32:
      return RoundTo(args.lowering.SignedWideToFloat(x), args.type);
    case xla::F64:
    case xla::S64:
    case xla::U64:
      return To(Join(x), xla::S64);
    default:
      return x.low;
  }
}

xla::XlaOp Integer(const SamplerArgs& args, const Bits& bits) {
  const Wide &low = args.numbers[0], &span = args.numbers[1],
             &reciprocal = args.numbers[2];
  if (args.draw.sampler == Sampler::kInteger64) {
    return CastInteger(args, low + args.lowering.Remainder(bits.DoubleWord(),
                                                           span, reciprocal));
  }
  // CPUs and TPUs have no vector division. This quotient is at most 1 short.
  const xla::XlaOp word = bits.Word();
  const xla::XlaOp rest =
      word - args.lowering.HighProduct(word, reciprocal.low) * span.low;
  return CastInteger(args, low + Widen(xla::Min(rest, rest - span.low)));
}

// u * span + lower. CUDA computes it in F64 for every type, and with decimal
// bounds it is often so near to a tie between two F32 that nothing less will
// do.
xla::XlaOp RreluSlope(const SamplerArgs& args, xla::XlaOp u) {
  const std::vector<Wide>& n = args.numbers;
  return TypeOf(u) == xla::F64 ? FusedMultiplyAdd(u, n[3], Number(args, 0))
                               : args.lowering.MultiplyAddViaF64(
                                     u, {n[3], n[4], n[5]}, {n[0], n[1], n[2]});
}

xla::XlaOp BuildRealPart(const SamplerArgs& args, int part) {
  const Draw& draw = args.draw;
  const xla::PrimitiveType compute_type = ComputeType(args.type);
  if (draw.sampler == Sampler::kBernoulliTensor) {
    // The uniform has 32 bits even for F64.
    const Bits bits =
        GetBitGenerator(draw.target).ForBernoulliTensor(args.origin, draw);
    return xla::Le(To(bits.Uniform(xla::F32), compute_type),
                   Expand(To(args.inputs[0], compute_type), draw.sizes));
  }

  const Bits bits = args.ElementBits(part);
  const auto u = [&] { return bits.Uniform(compute_type); };
  switch (draw.sampler) {
    case Sampler::kUniform:
      return Uniform(args, u());
    case Sampler::kNormal:
      return RoundTo(Normal(args, bits), args.type);
    case Sampler::kLogNormal:
      return RoundTo(xla::Exp(Normal(args, bits)), args.type);
    case Sampler::kExponential:
      return RoundTo(Exponential(args, u()), args.type);
    case Sampler::kCauchy:
      return RoundTo(Cauchy(args, u()), args.type);
    case Sampler::kGeometric: {
      // CUDA returns 0, which is outside the support, when u is 1.
      const xla::XlaOp trials = xla::Ceil(xla::Log(u()) / Number(args, 0));
      return RoundTo(xla::Max(trials, Like(trials, 1)), args.type);
    }
    case Sampler::kBernoulli: {
      // And 0 when p and u are both 1.
      const xla::XlaOp p = Number(args, 0);
      return xla::Lt(u(), p) | xla::Ge(p, Like(p, 1));
    }
    case Sampler::kInteger32:
    case Sampler::kInteger64:
      return Integer(args, bits);
    default:
      TORCH_INTERNAL_ASSERT(false, "Not an elementwise sampler: ",
                            static_cast<int>(draw.sampler));
  }
}

}  // namespace

xla::XlaOp BuildElementwise(const SamplerArgs& args) {
  const xla::XlaOp real = BuildRealPart(args, 0);
  if (c10::isComplexType(args.draw.dtype)) {
    return args.lowering.Share(args.draw,
                               xla::Complex(real, BuildRealPart(args, 1)));
  }
  // In its narrowest type, in case it is stored.
  return args.lowering.Share(
      args.draw, TypeOf(real) == xla::PRED ? real : To(real, args.type));
}

Ops BuildDropout(const SamplerArgs& args) {
  const xla::PrimitiveType compute_type = ComputeType(args.type);
  const xla::XlaOp mask =
      args.lowering.DropoutMask(args.origin, args.draw, args.numbers[0].low);
  const xla::XlaOp input = To(args.inputs[0], compute_type);
  // XLA rewrites a product with a converted mask as a selection, which loses
  // the sign of a zero and hides a NaN.
  const xla::XlaOp factor =
      xla::Select(mask, Expand(Number(args, 1), args.draw.sizes),
                  Expand(Like(input, 0), args.draw.sizes));
  return {input * factor, mask};
}

Ops BuildRrelu(const SamplerArgs& args) {
  const xla::PrimitiveType compute_type = ComputeType(args.type);
  const xla::XlaOp u =
      RoundTo(args.ElementBits().Uniform(compute_type), args.type);
  const xla::XlaOp slope =
      args.lowering.Share(args.draw, RoundTo(RreluSlope(args, u), args.type));
  const xla::XlaOp input = To(args.inputs[0], compute_type);
  const xla::XlaOp noise =
      xla::Select(xla::Le(input, Like(input, 0)), slope, Like(input, 1));
  return {input * noise, noise};
}

}  // namespace torch_xla::rng
