#include <cmath>
#include <limits>

// PyTorch.
#include <c10/util/Exception.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/float_math.h"
#include "torch_xla/csrc/rng/samplers.h"

namespace torch_xla::rng {
namespace {

// The i-th number, in the type in which the draw is computed.
xla::XlaOp Number(const SamplerArgs& args, size_t i) {
  return ComputeType(args.type) == xla::F64
             ? xla::BitcastConvertType(args.numbers[i], xla::F64)
             : xla::BitcastConvertType(To(args.numbers[i], xla::U32), xla::F32);
}

xla::XlaOp Uniform(const SamplerArgs& args, xla::XlaOp u) {
  // u is in (0, 1], and the result has to be in [low, high).
  const bool standard = args.draw.standard;
  const xla::XlaOp low = standard ? Like(u, 0) : Number(args, 0);
  const xla::XlaOp high = standard ? Like(u, 1) : Number(args, 2);
  const xla::XlaOp x = RoundTo(
      standard ? u : FusedMultiplyAdd(u, Number(args, 1), low), args.type);
  return xla::Select(xla::Eq(x, high), Expand(low, args.draw.sizes), x);
}

xla::XlaOp Normal(const SamplerArgs& args, const Bits& bits) {
  const xla::XlaOp z = bits.Normal(ComputeType(args.type));
  return args.draw.standard ? z : z * Number(args, 1) + Number(args, 0);
}

xla::XlaOp Exponential(const SamplerArgs& args, xla::XlaOp u) {
  // log(1) is replaced, so that the result is never 0.
  const double gap = TypeOf(u) == xla::F64 ? 0x1p-53 : 0x1p-24;
  const xla::XlaOp log =
      xla::Select(xla::Ge(u, Like(u, 1 - gap)),
                  Expand(Like(u, -gap), args.draw.sizes), xla::Log(u));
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

// Casts an S64 the way C++ does: to a half type by way of float.
xla::XlaOp CastInteger(xla::XlaOp x, xla::PrimitiveType type) {
  return type == xla::F16 || type == xla::BF16 ? RoundTo(To(x, xla::F32), type)
                                               : x;
}

xla::XlaOp Integer(const SamplerArgs& args, const Bits& bits) {
  const xla::XlaOp span = args.numbers[1];
  xla::XlaOp x;
  if (args.draw.sampler == Sampler::kInteger32) {
    // CPUs and TPUs have no vector division. This quotient is at most 1 short.
    const xla::XlaOp word = bits.Word();
    const xla::XlaOp quotient =
        (word * LowWord(args.numbers[2])) >> U64(word, 32);
    x = word - quotient * LowWord(span);
    x = xla::Min(x, x - span);
  } else {
    const xla::XlaOp word = bits.DoubleWord();
    x = xla::Select(Expand(xla::Eq(span, U64(span, 0)), args.draw.sizes), word,
                    word % xla::Max(span, U64(span, 1)));
  }
  return CastInteger(xla::BitcastConvertType(x + args.numbers[0], xla::S64),
                     args.type);
}

// u * span + lower. CUDA computes it in F64 for every type, and with decimal
// bounds it is often so near to a tie between two F32 that nothing less will
// do.
xla::XlaOp RreluSlope(const SamplerArgs& args, xla::XlaOp u) {
  if (TypeOf(u) == xla::F64) {
    return FusedMultiplyAdd(u, Number(args, 3), Number(args, 0));
  }
  const auto part = [&](size_t i) { return To(Number(args, i), xla::F64); };
  const xla::XlaOp wide = To(u, xla::F64);
  // Both products are exact.
  const auto [sum, error] = TwoSum(part(0) + part(1) + part(2), wide * part(3));
  return To(sum + (error + wide * (part(4) + part(5))), xla::F32);
}

xla::XlaOp BuildRealPart(const SamplerArgs& args, int part) {
  const Draw& draw = args.draw;
  const xla::PrimitiveType compute_type = ComputeType(args.type);
  if (draw.sampler == Sampler::kBernoulliTensor) {
    // The uniform has 32 bits even for F64.
    const Bits bits = Bits::ForBernoulliTensor(args.origin, draw);
    return xla::Le(To(bits.Uniform(xla::F32), compute_type),
                   Expand(To(args.inputs[0], compute_type), draw.sizes));
  }

  const Bits bits = Bits::ForElements(args.origin, draw, part);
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
  return c10::isComplexType(args.draw.dtype)
             ? xla::Complex(real, BuildRealPart(args, 1))
             : real;
}

Ops BuildDropout(const SamplerArgs& args) {
  const xla::PrimitiveType compute_type = ComputeType(args.type);
  // The uniform has 32 bits even for F64.
  const xla::XlaOp u =
      Bits::ForDropout(args.origin, args.draw).Uniform(xla::F32);
  const xla::XlaOp mask = xla::Lt(To(u, compute_type), Number(args, 0));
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
      RoundTo(Bits::ForElements(args.origin, args.draw).Uniform(compute_type),
              args.type);
  const xla::XlaOp slope = RoundTo(RreluSlope(args, u), args.type);
  const xla::XlaOp input = To(args.inputs[0], compute_type);
  const xla::XlaOp noise = xla::Select(xla::Le(input, Like(u, 0)), slope,
                                       Expand(Like(u, 1), args.draw.sizes));
  return {input * noise, noise};
}

}  // namespace torch_xla::rng
