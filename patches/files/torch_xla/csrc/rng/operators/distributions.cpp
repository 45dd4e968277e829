#include "torch_xla/csrc/rng/operators/distributions.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>

// PyTorch.
#include <ATen/Dispatch.h>
#include <ATen/native/DistributionTemplates.h>
#include <c10/util/bit_cast.h>

namespace torch_xla::rng {
namespace {

#define DISPATCH_FLOATING(dtype, ...)                                     \
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, dtype, "rng", \
                                  __VA_ARGS__)

bool IsFloating(c10::ScalarType dtype) {
  return c10::isFloatingType(dtype) && c10::elementSize(dtype) > 1;
}

// The type of each part, if `dtype` is complex.
c10::ScalarType CheckFloatingOrComplex(const char* op, c10::ScalarType dtype) {
  const bool complex =
      dtype == at::kComplexFloat || dtype == at::kComplexDouble;
  const c10::ScalarType real = complex ? c10::toRealValueType(dtype) : dtype;
  CheckFloating(op, real);
  return real;
}

double RoundTo(c10::ScalarType dtype, double x) {
  return DISPATCH_FLOATING(
      dtype, [&] { return static_cast<double>(static_cast<scalar_t>(x)); });
}

// Rounds to the type in which `dtype` is computed.
double Narrow(c10::ScalarType dtype, double x) {
  return dtype == at::kDouble ? x : static_cast<float>(x);
}

Distribution WithFloats(Sampler sampler, c10::ScalarType dtype,
                        std::initializer_list<double> values) {
  Distribution distribution{sampler};
  for (const double value : values) {
    distribution.numbers.push_back(
        dtype == at::kDouble
            ? c10::bit_cast<uint64_t>(value)
            : c10::bit_cast<uint32_t>(static_cast<float>(value)));
  }
  return distribution;
}

// The largest n such that `dtype` has all of 0 to n, or 2^63 - 1 if less.
int64_t LargestInteger(c10::ScalarType dtype) {
  if (IsFloating(dtype)) {
    return DISPATCH_FLOATING(dtype, [] {
      return int64_t{1} << std::numeric_limits<scalar_t>::digits;
    });
  }
  const int bits = dtype == at::kBool
                       ? 1
                       : 8 * c10::elementSize(dtype) - c10::isSignedType(dtype);
  return (uint64_t{1} << std::min(bits, 63)) - 1;
}

// `span` may be 0, for 2^64.
Distribution Integers(bool wide, int64_t low, uint64_t span) {
  const uint64_t largest = wide ? ~uint64_t{0} : 0xFFFFFFFF;
  return {wide ? Sampler::kInteger64 : Sampler::kInteger32,
          {static_cast<uint64_t>(low), span, span == 0 ? 0 : largest / span}};
}

// How many words make a uniform below `limit`, which is at most 1. The uniform
// grows with the word, so they are the lowest ones.
uint32_t CountWordsBelow(double limit) {
  uint32_t count = 0;
  for (uint32_t step = 1u << 31; step > 0; step /= 2) {
    const float uniform =
        static_cast<float>(count + step - 1) * 0x1p-32f + 0x1p-33f;
    count += uniform < limit ? step : 0;
  }
  return count;
}

}  // namespace

void CheckFloating(const char* op, c10::ScalarType dtype) {
  TORCH_CHECK_NOT_IMPLEMENTED(IsFloating(dtype), '"', op,
                              "\" not implemented for '", dtype,
                              "': it needs a floating point dtype");
}

void CheckReal(const char* op, c10::ScalarType dtype) {
  TORCH_CHECK_NOT_IMPLEMENTED(
      IsFloating(dtype) || c10::isIntegralType(dtype, /*includeBool=*/true),
      '"', op, "\" not implemented for '", dtype, "'");
}

Distribution Uniform(c10::ScalarType dtype, double from, double to) {
  dtype = CheckFloatingOrComplex("uniform_", dtype);
  if (from == 0 && to == 1) {
    return {Sampler::kUniform};
  }
  const double max = DISPATCH_FLOATING(dtype, [] {
    return static_cast<double>(std::numeric_limits<scalar_t>::max());
  });
  TORCH_CHECK(std::abs(from) <= max, "from is out of bounds for ", dtype);
  TORCH_CHECK(std::abs(to) <= max, "to is out of bounds for ", dtype);
  TORCH_CHECK(from <= to, "uniform_ expects to return a [from, to) range, ",
              "but found from=", from, " > to=", to);
  TORCH_CHECK(to - from <= max, "uniform_ expects to-from <= ", max,
              ", the largest ", dtype, ", but found from=", from,
              " and to=", to);
  const double low = RoundTo(dtype, from);
  const double high = RoundTo(dtype, to);
  return WithFloats(Sampler::kUniform, dtype,
                    {low, RoundTo(dtype, high - low), high});
}

Distribution Normal(c10::ScalarType dtype, double mean, double std) {
  const c10::ScalarType real = CheckFloatingOrComplex("normal_", dtype);
  TORCH_CHECK(std >= 0, "normal expects std >= 0.0, but found std ", std);
  if (real != dtype) {
    std /= std::sqrt(2);  // Each part has half of the variance.
  }
  return mean == 0 && std == 1
             ? Distribution{Sampler::kNormal}
             : WithFloats(Sampler::kNormal, real, {mean, std});
}

Distribution LogNormal(c10::ScalarType dtype, double mean, double std) {
  CheckFloating("log_normal_", dtype);
  TORCH_CHECK(std > 0, "log_normal_ expects std > 0.0, but found std=", std);
  return WithFloats(Sampler::kLogNormal, dtype, {mean, std});
}

Distribution Exponential(c10::ScalarType dtype, double lambd) {
  CheckFloating("exponential_", dtype);
  TORCH_CHECK(lambd > 0,
              "exponential_ expects lambda > 0.0, but found lambda=", lambd);
  return lambd == 1 ? Distribution{Sampler::kExponential}
                    : WithFloats(Sampler::kExponential, dtype,
                                 {-1 / Narrow(dtype, lambd)});
}

Distribution Cauchy(c10::ScalarType dtype, double median, double sigma) {
  CheckFloating("cauchy_", dtype);
  TORCH_CHECK(sigma > 0,
              "cauchy_ expects sigma > 0.0, but found sigma=", sigma);
  return WithFloats(Sampler::kCauchy, dtype, {median, sigma});
}

Distribution Geometric(c10::ScalarType dtype, double p) {
  CheckReal("geometric_", dtype);
  TORCH_CHECK(0 < p && p < 1,
              "geometric_ expects p to be in (0, 1), but got p=", p);
  return WithFloats(Sampler::kGeometric, dtype,
                    {std::log1p(-Narrow(dtype, p))});
}

Distribution Bernoulli(c10::ScalarType dtype, double p) {
  CheckReal("bernoulli_", dtype);
  TORCH_CHECK(0 <= p && p <= 1,
              "bernoulli_ expects p to be in [0, 1], but got p=", p);
  return WithFloats(Sampler::kBernoulli, dtype, {p});
}

Distribution Random(c10::ScalarType dtype) {
  CheckReal("random_", dtype);
  return Integers(/*wide=*/c10::elementSize(dtype) == 8, 0,
                  static_cast<uint64_t>(LargestInteger(dtype)) + 1);
}

Distribution RandomFromTo(c10::ScalarType dtype, int64_t from,
                          std::optional<int64_t> to) {
  namespace aten = at::native::templates;
  CheckReal("random_", dtype);
  if (!to && from == std::numeric_limits<int64_t>::lowest()) {
    TORCH_CHECK(dtype == at::kLong || (IsFloating(dtype) && dtype != at::kHalf),
                "random_ over all 64-bit integers handles only int64, double, "
                "float and bfloat16, but got ",
                dtype);
    return Integers(/*wide=*/true, 0, 0);
  }
  TORCH_CHECK(!to || from < *to,
              "random_ expects 'from' to be less than 'to', but got from=",
              from, " >= to=", *to);
  if (IsFloating(dtype)) {
    // The bounds move inward where rounding would take values beyond them.
    DISPATCH_FLOATING(dtype, [&] {
      from = aten::update_from<scalar_t>(from);
      to = to ? std::optional(aten::update_to<scalar_t>(*to)) : std::nullopt;
    });
  }
  const int64_t last = to ? *to - 1 : LargestInteger(dtype);
  aten::check_from_to_in_range(from, last, c10::scalarTypeToTypeMeta(dtype));
  TORCH_CHECK(
      from <= last, "random_ expects 'from' casted to dtype to be less ",
      "than 'to' casted to dtype, but no ", dtype, " lies between them");
  const uint64_t span =
      static_cast<uint64_t>(last) - static_cast<uint64_t>(from) + 1;
  return Integers(/*wide=*/span >= uint64_t{1} << 28, from, span);
}

Distribution Dropout(c10::ScalarType dtype, double p) {
  CheckFloating("native_dropout", dtype);
  TORCH_CHECK(0 <= p && p <= 1,
              "dropout probability has to be between 0 and 1, but got ", p);
  const double keep = Narrow(dtype, 1 - p);
  Distribution distribution = WithFloats(Sampler::kDropout, dtype, {1 / keep});
  // The uniform has 32 bits even for double.
  distribution.numbers.insert(distribution.numbers.begin(),
                              CountWordsBelow(keep));
  return distribution;
}

Distribution Rrelu(c10::ScalarType dtype, double lower, double upper) {
  CheckFloating("rrelu_with_noise", dtype);
  TORCH_CHECK(lower <= upper,
              "Lower bound should be less than or equal to the upper bound");
  const auto rest = [&](double x) { return x - Narrow(dtype, x); };
  const double span = upper - lower;
  return WithFloats(Sampler::kRrelu, dtype,
                    {lower, rest(lower), rest(rest(lower)), span, rest(span),
                     rest(rest(span))});
}

void CheckPermutation(c10::ScalarType dtype, int64_t n) {
  CheckReal("randperm", dtype);
  TORCH_CHECK(n - 1 <= LargestInteger(dtype),
              "n is too large for the result's ",
              "type: n cannot be greater than ",
              static_cast<uint64_t>(LargestInteger(dtype)) + 1, " for ", dtype);
  TORCH_CHECK(n <= std::numeric_limits<int32_t>::max(),
              "randperm on XLA expects n to be below 2^31, but got ", n);
}

#undef DISPATCH_FLOATING

}  // namespace torch_xla::rng
