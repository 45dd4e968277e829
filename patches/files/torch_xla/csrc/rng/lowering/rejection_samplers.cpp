#include <cmath>
#include <functional>
#include <vector>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/float_math.h"
#include "torch_xla/csrc/rng/lowering/samplers.h"

namespace torch_xla::rng {
namespace {

using xla::XlaOp;

// Below this mean, inversion is quick and transformed rejection fails.
constexpr double kSmallMean = 10;

// The value of an element that no attempt has been accepted for.
constexpr double kPending = -1;

// Makes attempt number `count`, a U32 scalar. Returns a value or kPending.
using Attempt =
    std::function<XlaOp(const Origin&, XlaOp count, const Ops& parameters)>;

// The bits for one attempt at each element of `like`.
Bits BitsFor(const Origin& origin, XlaOp attempt, XlaOp like) {
  return GetBitGenerator(origin.target)
      .ForAttempt(origin, attempt, SizesOf(like));
}

// An attempt that Repeat() never reaches.
XlaOp SpareUniform(const SamplerArgs& args, XlaOp like) {
  return BitsFor(args.origin, U32(like, 1 << 16), like).Uniform(TypeOf(like));
}

XlaOp Filled(XlaOp like, double value) {
  return Expand(Like(like, value), SizesOf(like));
}

// Makes attempts until each element that is `wanted` has a value. The loop
// carries nothing else, or XLA would compute an attempt once for each array.
XlaOp Repeat(const SamplerArgs& args, XlaOp wanted, const Ops& parameters,
             const Attempt& attempt) {
  // Valid parameters need this many with a probability far below 1e-30.
  constexpr uint32_t kMaxAttempts = 128;
  enum { kValue, kCount, kOrigin, kParameters = kOrigin + Origin::kNumWords };
  const XlaOp like = parameters[0];
  const XlaOp first =
      xla::Select(wanted, Filled(like, kPending), Filled(like, 0));
  const auto pending = [](const Ops& x) {
    return xla::Eq(x[kValue], Like(x[kValue], kPending));
  };
  return Loop(
      Concatenate(Concatenate({first, U32(like, 0)}, args.origin.Words()),
                  parameters),
      [&](const Ops& x) {
        return pending(x) & xla::Lt(x[kCount], U32(x[kCount], kMaxAttempts));
      },
      [&](Ops x) {
        const XlaOp next =
            attempt(args.origin.InLoop(x, kOrigin, x[kCount]), x[kCount],
                    Ops(x.begin() + kParameters, x.end()));
        x[kValue] = xla::Select(pending(x), next, x[kValue]);
        x[kCount] = x[kCount] + U32(x[kCount], 1);
        return x;
      })[kValue];
}

XlaOp IfAccepted(XlaOp accepted, XlaOp value) {
  return xla::Select(accepted, value, Filled(value, kPending));
}

// An attempt that makes a proposal from two uniforms.
Attempt FromPair(XlaOp (*propose)(XlaOp u, XlaOp v, const Ops& parameters)) {
  return [=](const Origin& origin, XlaOp count, Ops parameters) {
    const xla::PrimitiveType type = TypeOf(parameters[0]);
    // Or XLA would store every array that follows from the parameters alone.
    for (XlaOp& parameter : parameters) {
      parameter = parameter + To(KeepInLoop(U32(count, 0), count), type);
    }
    const Bits bits = BitsFor(origin, count, parameters[0]);
    return propose(bits.Uniform(type), bits.Swapped().Uniform(type),
                   parameters);
  };
}

// It would take a transfer to the host to raise an error.
XlaOp NanUnless(XlaOp valid, XlaOp value) {
  return xla::Select(valid, value, Filled(value, NAN));
}

// Inverts a distribution of counts whose mean is below kSmallMean, given the
// probability of 0 and the ratio of the probability of k to that of k - 1.
// Tails are summed from their far end, where `u` is finest.
XlaOp InvertCounts(XlaOp u, XlaOp first,
                   const std::function<XlaOp(int)>& ratio) {
  // Larger counts are less likely than the least uniform.
  const int largest = TypeOf(u) == xla::F64 ? 46 : 36;
  Ops probabilities = {first};
  for (int k = 1; k <= largest; ++k) {
    probabilities.push_back(probabilities.back() * ratio(k));
  }
  XlaOp tail = Filled(u, 0), count = tail;
  for (int k = largest; k > 0; --k) {
    tail = tail + probabilities[k];
    count = count + To(xla::Le(u, tail), TypeOf(u));
  }
  return count;
}

XlaOp Input(const SamplerArgs& args, size_t i) {
  return Expand(To(args.inputs[i], ComputeType(args.type)), args.draw.sizes);
}

XlaOp IsFiniteAndNotNegative(XlaOp x) {
  return xla::Ge(x, Like(x, 0)) & xla::Lt(x, Like(x, INFINITY));
}

// A probability, as exp(exponent) / divisor.
struct Probability {
  // Whether it is at least `x`.
  XlaOp Reaches(XlaOp x) const {
    return xla::Le(xla::Log(x * divisor), exponent);
  }

  XlaOp exponent;
  XlaOp divisor;
};

// The Poisson probability of the count `mean + excess`, in the form of Loader,
// "Fast and accurate computation of binomial probabilities", which has no large
// terms that cancel and so holds up in F32.
//
// An attempt uses no quotient or root twice. XLA:CPU would store it, and
// compute the random bits again for each of the parts that this leaves.
Probability PoissonMass(XlaOp count, XlaOp mean, XlaOp inverse_mean,
                        XlaOp excess) {
  const auto k = [&](double value) { return Like(count, value); };
  const XlaOp t = excess * inverse_mean;
  XlaOp series = k(0);
  for (int power = 8; power >= 0; --power) {
    series = k(1.0 / ((power + 1) * (power + 2))) - t * series;
  }
  const XlaOp deviance =
      xla::Select(xla::Lt(xla::Abs(t), k(0.2)), excess * t * series,
                  count * xla::Log(count * inverse_mean) - excess);
  const XlaOp n = xla::Min(count, k(1e9));
  const XlaOp stirling_error = xla::Select(
      xla::Eq(count, k(1)), Filled(count, 1 - std::log(2 * M_PI) / 2),
      (k(210) * n * n + k(53)) / (n * (k(2520) * n * n + k(720))));
  return {xla::Select(xla::Eq(count, k(0)), -mean, -deviance - stirling_error),
          xla::Sqrt(xla::Max(k(2 * M_PI) * count, k(1)))};
}

// A proposal of transformed rejection. See Hormann, "The transformed rejection
// method for generating Poisson random variables" and "The generation of
// binomial random variates", for the names and the constants. Their squeeze
// would save nothing here, where every element takes every step.
struct Proposal {
  Proposal(XlaOp uniform, XlaOp mean, XlaOp a, XlaOp b, double shift) {
    const XlaOp u = uniform - Like(mean, 0.5);
    const XlaOp us = Like(mean, 0.5) - xla::Abs(u);
    // A large mean has too few bits left for the proposal's fraction.
    const XlaOp whole = xla::Floor(mean);
    const XlaOp step =
        xla::Floor(((a + a) / us + b) * u + (mean - whole) + Like(mean, shift));
    count = whole + step;
    excess = step - (mean - whole);
    slope = a / (us * us) + b;
  }

  XlaOp count;
  XlaOp excess;
  XlaOp slope;
};

XlaOp ProposePoisson(XlaOp u, XlaOp v, const Ops& parameters) {
  const XlaOp rate = parameters[0], inverse_rate = parameters[1],
              deviation = parameters[2];
  const auto k = [&](double value) { return Like(rate, value); };
  const XlaOp b = k(0.931) + k(2.53) * deviation;
  const Proposal proposal(u, rate, k(-0.059) + k(0.02483) * b, b, 0.43);
  const XlaOp inverse_alpha = k(1.1239) + k(1.1328) / (b - k(3.4));
  const XlaOp accepted =
      IsFiniteAndNotNegative(proposal.count) &
      PoissonMass(proposal.count, rate, inverse_rate, proposal.excess)
          .Reaches(v * inverse_alpha / proposal.slope);
  return IfAccepted(accepted, proposal.count);
}

// What a binomial's attempts need, for p <= 1 / 2.
enum { kTrials, kP, kInverseHits, kInverseMisses, kDeviation, kPeak };

// Up to a constant.
Probability BinomialMass(const Ops& x, XlaOp count, XlaOp excess) {
  const XlaOp n = x[kTrials], mean = n * x[kP];
  const Probability hits = PoissonMass(count, mean, x[kInverseHits], excess);
  const Probability misses =
      PoissonMass(n - count, n - mean, x[kInverseMisses], -excess);
  return {hits.exponent + misses.exponent, hits.divisor * misses.divisor};
}

XlaOp ProposeBinomial(XlaOp u, XlaOp v, const Ops& x) {
  const XlaOp n = x[kTrials], p = x[kP], deviation = x[kDeviation];
  const auto k = [&](double value) { return Like(n, value); };
  const XlaOp b = k(1.15) + k(2.53) * deviation;
  const Proposal proposal(u, n * p, k(-0.0873) + k(0.0248) * b + k(0.01) * p, b,
                          0.5);
  const XlaOp alpha = (k(2.83) + k(5.1) / b) * deviation;
  const XlaOp accepted = xla::Ge(proposal.count, k(0)) &
                         xla::Le(proposal.count, n) &
                         BinomialMass(x, proposal.count, proposal.excess)
                             .Reaches(v * alpha * x[kPeak] / proposal.slope);
  return IfAccepted(accepted, proposal.count);
}

// Marsaglia and Tsang, "A simple method for generating gamma variables", for a
// concentration of at least 1.
XlaOp GammaAttempt(const Origin& origin, XlaOp count, const Ops& parameters) {
  const auto k = [&](double value) { return Like(parameters[0], value); };
  const XlaOp d = parameters[0] - k(1.0 / 3);
  const XlaOp even = count << U32(count, 1);
  const XlaOp z = BitsFor(origin, even, d).Normal(TypeOf(d));
  const XlaOp u = BitsFor(origin, even + U32(even, 1), d).Uniform(TypeOf(d));
  const XlaOp y = z / xla::Sqrt(k(9) * d);
  // Their z^2 / 2 + d (1 - v + log v) for v = (1 + y)^3 is 3 d times this. For
  // a large d its terms cancel, leaving the rest of the logarithm's series.
  const XlaOp y2 = y * y;
  const XlaOp bound = xla::Select(
      xla::Lt(y2, k(0.0025)),
      y2 * y2 * (k(-0.25) + y * (k(0.2) + y * (k(-1.0 / 6) + y * k(1.0 / 7)))),
      xla::Log1p(y) - y + y2 * (k(0.5) - y * k(1.0 / 3)));
  const XlaOp accepted =
      xla::Gt(y, k(-1)) & xla::Le(xla::Log(u), k(3) * d * bound);
  const XlaOp root = k(1) + y;
  return IfAccepted(accepted, d * root * root * root);
}

// Gamma(alpha), or Gamma(alpha + 1) if alpha is below 1. Multiplied by
// u^(1 / alpha), that is Gamma(alpha) too.
XlaOp RaisedGamma(const SamplerArgs& args, XlaOp alpha) {
  const XlaOp one = Like(alpha, 1);
  const XlaOp valid = IsFiniteAndNotNegative(alpha);
  const XlaOp raised = xla::Select(xla::Lt(alpha, one), alpha + one, alpha);
  return NanUnless(valid, Repeat(args, valid, {raised}, GammaAttempt));
}

double SmallestNormal(xla::PrimitiveType type) {
  return type == xla::F64 ? 0x1p-1022 : type == xla::F16 ? 0x1p-14 : 0x1p-126;
}

double Epsilon(xla::PrimitiveType type) {
  return type == xla::F64   ? 0x1p-52
         : type == xla::F32 ? 0x1p-23
         : type == xla::F16 ? 0x1p-10
                            : 0x1p-7;
}

// Reduces the last dimension, and gives each of its elements the result.
XlaOp AcrossLast(XlaOp x, double init, XlaOp (*combine)(XlaOp, XlaOp)) {
  const std::vector<int64_t> sizes = SizesOf(x);
  if (sizes.empty()) {
    return x;
  }
  const XlaOp reduced = xla::Reduce(
      x, Like(x, init),
      ScalarComputation({TypeOf(x), TypeOf(x)},
                        [&](const Ops& y) { return combine(y[0], y[1]); }),
      {static_cast<int64_t>(sizes.size()) - 1});
  std::vector<int64_t> kept = sizes;
  kept.back() = 1;
  return Expand(xla::Reshape(reduced, kept), sizes);
}

}  // namespace

XlaOp BuildPoisson(const SamplerArgs& args) {
  const XlaOp rate = Input(args, 0);
  const XlaOp valid = IsFiniteAndNotNegative(rate);
  const XlaOp small = xla::Lt(rate, Like(rate, kSmallMean));
  const XlaOp inverted =
      InvertCounts(SpareUniform(args, rate), xla::Exp(-rate),
                   [&](int k) { return rate * Like(rate, 1.0 / k); });
  const XlaOp proposed = Repeat(args, valid & ~small,
                                {rate, Like(rate, 1) / rate, xla::Sqrt(rate)},
                                FromPair(ProposePoisson));
  return RoundTo(NanUnless(valid, xla::Select(small, inverted, proposed)),
                 args.type);
}

XlaOp BuildBinomial(const SamplerArgs& args) {
  const XlaOp given = Input(args, 1);
  const auto k = [&](double value) { return Like(given, value); };
  const XlaOp n = xla::Floor(xla::Max(Input(args, 0), k(0)));
  // Counts the rarer outcome.
  const XlaOp p = xla::Max(xla::Min(given, k(1) - given), k(0));
  const XlaOp valid = IsFiniteAndNotNegative(n) & xla::Eq(given, given);
  const XlaOp mean = n * p, mode = xla::Floor(mean + p);
  const XlaOp small = xla::Lt(mean, k(kSmallMean));

  const XlaOp odds = p / (k(1) - p);
  const XlaOp inverted =
      InvertCounts(SpareUniform(args, n), xla::Exp(n * xla::Log1p(-p)),
                   [&](int i) { return (n - k(i - 1)) * odds * k(1.0 / i); });
  Ops parameters = {n, p, k(1) / mean, k(1) / (n - mean),
                    xla::Sqrt(mean * (k(1) - p))};
  const Probability peak = BinomialMass(parameters, mode, mode - mean);
  parameters.push_back(xla::Exp(peak.exponent) / peak.divisor);
  const XlaOp proposed =
      Repeat(args, valid & ~small, parameters, FromPair(ProposeBinomial));
  const XlaOp count = xla::Select(small, inverted, proposed);
  return RoundTo(
      NanUnless(valid, xla::Select(xla::Gt(given, k(0.5)), n - count, count)),
      args.type);
}

XlaOp BuildGamma(const SamplerArgs& args) {
  const XlaOp alpha = Input(args, 0), one = Like(alpha, 1);
  const XlaOp x = RaisedGamma(args, alpha);
  const XlaOp scaled = xla::Select(
      xla::Lt(alpha, one), x * xla::Pow(SpareUniform(args, x), one / alpha), x);
  // As on CUDA, the result is at least the type's smallest normal number.
  return RoundTo(xla::Max(scaled, Like(x, SmallestNormal(args.type))),
                 args.type);
}

XlaOp BuildDirichlet(const SamplerArgs& args) {
  const XlaOp alpha = Input(args, 0);
  const auto k = [&](double value) { return Like(alpha, value); };
  // For a small alpha, u^(1 / alpha) underflows in a whole row. So it is taken
  // relative to the row's largest, by way of its logarithm, which stays finite.
  const XlaOp log_factor = xla::Select(
      xla::Lt(alpha, k(1)),
      xla::Log(SpareUniform(args, alpha)) / xla::Max(alpha, k(0x1p-120)),
      Filled(alpha, 0));
  const XlaOp largest = AcrossLast(
      log_factor, -INFINITY, [](XlaOp a, XlaOp b) { return xla::Max(a, b); });
  const XlaOp gamma = RaisedGamma(args, alpha) * xla::Exp(log_factor - largest);
  const XlaOp share =
      gamma / AcrossLast(gamma, 0, [](XlaOp a, XlaOp b) { return a + b; });
  // As on CUDA, no share is 0 or 1.
  return RoundTo(xla::Min(xla::Max(share, k(SmallestNormal(args.type))),
                          k(1 - Epsilon(args.type))),
                 args.type);
}

}  // namespace torch_xla::rng
