#include "torch_xla/csrc/rng/float_math.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/hlo_util.h"

namespace torch_xla::rng {
namespace {

xla::XlaOp ToBits(xla::XlaOp x) {
  return xla::BitcastConvertType(x,
                                 TypeOf(x) == xla::F64 ? xla::U64 : xla::U32);
}

xla::XlaOp FromBits(xla::XlaOp bits) {
  return xla::BitcastConvertType(
      bits, TypeOf(bits) == xla::U64 ? xla::F64 : xla::F32);
}

// Clears the last `count` bits of the significand.
xla::XlaOp Truncate(xla::XlaOp bits, int count) {
  return FromBits(bits & Like(bits, -(int64_t{1} << count)));
}

// The same, rounding to nearest, with ties to even.
xla::XlaOp Round(xla::XlaOp x, int count) {
  const xla::XlaOp bits = ToBits(x);
  const xla::XlaOp odd = (bits >> Like(bits, count)) & Like(bits, 1);
  return Truncate(bits + odd + Like(bits, (1 << (count - 1)) - 1), count);
}

xla::XlaOp RoundToHalf(xla::XlaOp x) {
  const xla::XlaOp size = xla::Abs(x);
  // Floats in [0.5, 1) are as far apart as subnormal halves.
  const xla::XlaOp shifted = ToBits(size + Like(x, 0.5));
  const xla::XlaOp subnormal =
      To(shifted - ToBits(Like(x, 0.5)), xla::F32) * Like(x, 0x1p-24);
  const xla::XlaOp infinity =
      Expand(Like(x, std::numeric_limits<float>::infinity()), SizesOf(x));
  const xla::XlaOp rounded = xla::Select(
      xla::Lt(size, Like(x, 0x1p-14)), subnormal,
      xla::Select(xla::Ge(size, Like(x, 65520)), infinity, Round(size, 13)));
  return FromBits(ToBits(rounded) | (ToBits(x) & Like(shifted, 0x80000000)));
}

// TwoSum() for |a| >= |b|.
std::pair<xla::XlaOp, xla::XlaOp> FastTwoSum(xla::XlaOp a, xla::XlaOp b) {
  const xla::XlaOp sum = a + b;
  return {sum, b - (sum - a)};
}

// a + b, or the neighbour with an odd significand if that is inexact.
xla::XlaOp SumRoundedToOdd(xla::XlaOp a, xla::XlaOp b) {
  const auto [sum, error] = TwoSum(a, b);
  const xla::XlaOp zero = Like(sum, 0);
  const xla::XlaOp bits = ToBits(sum);
  const xla::XlaOp overshot = xla::Lt(sum, zero) ^ xla::Lt(error, zero);
  const xla::XlaOp odd = (bits - To(overshot, TypeOf(bits))) | Like(bits, 1);
  return xla::Select(xla::Eq(error, zero), sum, FromBits(odd));
}

}  // namespace

xla::PrimitiveType ComputeType(xla::PrimitiveType type) {
  return type == xla::F64 || type == xla::C128 ? xla::F64 : xla::F32;
}

xla::XlaOp RoundTo(xla::XlaOp x, xla::PrimitiveType type) {
  return type == xla::BF16 ? Round(x, 16)
                           : (type == xla::F16 ? RoundToHalf(x) : x);
}

std::pair<xla::XlaOp, xla::XlaOp> TwoSum(xla::XlaOp a, xla::XlaOp b) {
  const xla::XlaOp sum = a + b;
  const xla::XlaOp b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

xla::XlaOp FusedMultiplyAdd(xla::XlaOp a, xla::XlaOp b, xla::XlaOp c) {
  // Boldo and Melquiond, "Emulation of FMA and correctly rounded sums". The
  // halves multiply exactly, so fusing any product with a sum changes nothing.
  const int half = TypeOf(a) == xla::F64 ? 27 : 12;
  const xla::XlaOp a_high = Round(a, half);
  const xla::XlaOp a_low = a - a_high;
  const xla::XlaOp b_high = Truncate(ToBits(b), half);
  const xla::XlaOp b_low = b - b_high;
  const auto [partial, partial_error] =
      FastTwoSum(a_high * b_high, a_high * b_low);
  const auto [product, product_error] =
      FastTwoSum(partial, partial_error + a_low * b_high);
  const xla::XlaOp rest = product_error + a_low * b_low;
  const auto [sum, sum_error] = TwoSum(c, product);
  return sum + SumRoundedToOdd(sum_error, rest);
}

xla::XlaOp SinOrCos(xla::XlaOp angle, xla::XlaOp cosine) {
  const auto k = [&](double value) { return Like(angle, value); };
  if (TypeOf(angle) == xla::F64) {
    return xla::Select(Expand(xla::Eq(cosine, k(0)), SizesOf(angle)),
                       xla::Sin(angle), xla::Cos(angle));
  }
  // XLA:CPU calls libm for each sine, which keeps the whole loop scalar. One
  // polynomial on [-pi / 2, pi / 2] serves both functions.
  const xla::XlaOp shift = cosine * k(0.5);
  const xla::XlaOp turns = xla::Floor(angle * k(M_1_PI) + shift + k(0.5));
  constexpr double kPiHigh = 3.140625;  // Its small multiples are exact.
  const xla::XlaOp x = angle - (turns - shift) * k(kPiHigh) -
                       (turns - shift) * k(M_PI - kPiHigh);
  const xla::XlaOp square = x * x;
  xla::XlaOp series = k(1.0 / 6227020800);
  for (const double factorial : {-39916800, 362880, -5040, 120, -6}) {
    series = series * square + k(1 / factorial);
  }
  const xla::XlaOp sine = x + x * square * series;
  return xla::Select(xla::Eq(turns, k(1)), -sine, sine);
}

}  // namespace torch_xla::rng
