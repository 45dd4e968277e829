#include "torch_xla/csrc/rng/lowering/wide.h"

// PyTorch/XLA.
#include "torch_xla/csrc/rng/lowering/hlo_util.h"

namespace torch_xla::rng {
namespace {

constexpr uint64_t kMaxWord = 0xFFFFFFFF;

xla::XlaOp OneIf(xla::XlaOp condition) { return To(condition, xla::U32); }

// The upper half of the 128-bit product.
Wide MultiplyHigh(const Wide& a, const Wide& b) {
  const Wide first =
      MultiplyWords(a.high, b.low) + Widen(MultiplyWords(a.low, b.low).high);
  const Wide second = MultiplyWords(a.low, b.high) + Widen(first.low);
  return MultiplyWords(a.high, b.high) + Widen(first.high) + Widen(second.high);
}

// 0 to size - 1.
Wide Count(xla::XlaBuilder* builder, int64_t size) {
  if (static_cast<uint64_t>(size) <= kMaxWord) {
    return Widen(Coordinate(builder, {size}, 0));
  }
  constexpr int64_t kWidth = 1 << 16;
  const Wide index =
      LinearIndex(builder, {(size + kWidth - 1) / kWidth, kWidth});
  return {FirstElements(index.low, {size}),
          FirstElements(Expand(index.high, SizesOf(index.low)), {size})};
}

}  // namespace

Wide WideConstant(xla::XlaOp like, uint64_t value) {
  return {U32(like, value), U32(like, value >> 32)};
}

Wide Widen(xla::XlaOp word) { return {word, U32(word, 0)}; }

xla::XlaOp Join(const Wide& x) {
  return To(x.low, xla::U64) |
         (To(x.high, xla::U64) << To(U32(x.low, 32), xla::U64));
}

Wide Split(xla::XlaOp x) {
  return {To(x, xla::U32), To(x >> Like(x, 32), xla::U32)};
}

Wide operator+(const Wide& a, const Wide& b) {
  const xla::XlaOp low = a.low + b.low;
  return {low, a.high + b.high + OneIf(xla::Lt(low, a.low))};
}

Wide operator-(const Wide& a, const Wide& b) {
  return {a.low - b.low, a.high - b.high - OneIf(xla::Lt(a.low, b.low))};
}

Wide operator*(const Wide& a, const Wide& b) {
  const Wide product = MultiplyWords(a.low, b.low);
  return {product.low, product.high + a.low * b.high + a.high * b.low};
}

Wide operator>>(const Wide& x, int bits) {
  if (bits == 0) {
    return x;
  }
  const xla::XlaOp count = U32(x.low, bits);
  return {(x.low >> count) | (x.high << U32(x.low, 32 - bits)),
          x.high >> count};
}

xla::XlaOp Less(const Wide& a, const Wide& b) {
  return xla::Lt(a.high, b.high) |
         (xla::Eq(a.high, b.high) & xla::Lt(a.low, b.low));
}

xla::XlaOp Equal(const Wide& a, const Wide& b) {
  return xla::Eq(a.high, b.high) & xla::Eq(a.low, b.low);
}

Wide Choose(xla::XlaOp condition, const Wide& on_true, const Wide& on_false) {
  return {xla::Select(condition, on_true.low, on_false.low),
          xla::Select(condition, on_true.high, on_false.high)};
}

Wide MultiplyWords(xla::XlaOp a, xla::XlaOp b) {
  const xla::XlaOp half = U32(a, 16), mask = U32(a, 0xFFFF);
  const xla::XlaOp a0 = a & mask, a1 = a >> half, b0 = b & mask, b1 = b >> half;
  const xla::XlaOp first = a1 * b0 + ((a0 * b0) >> half);
  const xla::XlaOp second = a0 * b1 + (first & mask);
  return {a * b, a1 * b1 + (first >> half) + (second >> half)};
}

std::pair<Wide, Wide> Divide(const Wide& x, const Wide& divisor,
                             const Wide& reciprocal) {
  // This quotient is at most 1 short.
  const Wide quotient = MultiplyHigh(x, reciprocal);
  const Wide rest = x - quotient * divisor;
  const xla::XlaOp exact = Less(rest, divisor);
  return {quotient + Widen(OneIf(~exact)), Choose(exact, rest, rest - divisor)};
}

std::pair<Wide, Wide> Divide(const Wide& x, uint64_t divisor) {
  return Divide(x, WideConstant(x.low, divisor),
                WideConstant(x.low, ~uint64_t{0} / divisor));
}

Wide Along(const Wide& x, const std::vector<int64_t>& sizes, int64_t dim) {
  const auto along = [&](xla::XlaOp word) {
    return SizesOf(word).empty() ? word
                                 : xla::BroadcastInDim(word, sizes, {dim});
  };
  return {along(x.low), along(x.high)};
}

Wide StridedIndex(xla::XlaBuilder* builder, const std::vector<int64_t>& sizes,
                  const std::vector<int64_t>& strides) {
  uint64_t largest = 0;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    largest += (sizes[dim] - 1) * strides[dim];
  }
  const xla::XlaOp zero = xla::ConstantR0<uint32_t>(builder, 0);
  Wide index = {Expand(zero, sizes), zero};
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (strides[dim] == 0) {
      continue;
    }
    if (largest <= kMaxWord) {
      index.low =
          index.low + Coordinate(builder, sizes, dim) * U32(zero, strides[dim]);
    } else {
      const Wide stride = WideConstant(zero, strides[dim]);
      index = index + Along(Count(builder, sizes[dim]) * stride, sizes, dim);
    }
  }
  return index;
}

std::vector<int64_t> RowMajorStrides(const std::vector<int64_t>& sizes) {
  std::vector<int64_t> strides(sizes.size(), 1);
  for (size_t dim = sizes.size(); dim > 1; --dim) {
    strides[dim - 2] = strides[dim - 1] * sizes[dim - 1];
  }
  return strides;
}

Wide LinearIndex(xla::XlaBuilder* builder, const std::vector<int64_t>& sizes,
                 bool per_row) {
  std::vector<int64_t> strides = RowMajorStrides(sizes);
  if (per_row) {
    strides[0] = 0;
  }
  return StridedIndex(builder, sizes, strides);
}

}  // namespace torch_xla::rng
