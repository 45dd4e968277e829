#include <cstdint>
#include <vector>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/float_math.h"
#include "torch_xla/csrc/rng/layout.h"
#include "torch_xla/csrc/rng/samplers.h"

namespace torch_xla::rng {
namespace {

// Sorts `values` stably by `keys`. Returns both.
Ops SortBy(xla::XlaOp keys, xla::XlaOp values) {
  const xla::XlaOp sorted = xla::Sort(
      {keys, values},
      ScalarComputation(
          {TypeOf(keys), TypeOf(keys), TypeOf(values), TypeOf(values)},
          [](const Ops& x) { return xla::Lt(x[0], x[1]); }),
      /*dimension=*/0, /*is_stable=*/true);
  return {xla::GetTupleElement(sorted, 0), xla::GetTupleElement(sorted, 1)};
}

// Unsigned keys that are in the order in which CUDA's radix sort puts its own.
xla::XlaOp PermutationKeys(const SamplerArgs& args) {
  const int bits = PermutationKeyBits(NumElements(args.draw));
  const int width = bits <= 32 ? 32 : 64;
  const uint64_t largest = ~uint64_t{0} >> (64 - width);
  const xla::XlaOp word =
      Bits::ForElements(args.origin, args.draw).DoubleWord();
  // CUDA's key is this plus the least signed integer. That only flips the top
  // bit, which the sort flips back if it gets so far.
  const xla::XlaOp key = word % U64(word, largest);
  return To(key & U64(key, largest >> (width - bits)),
            width == 32 ? xla::U32 : xla::U64);
}

// For each of the sorted `keys`, the first and the last index that has that
// key.
Ops FindRuns(xla::XlaOp keys) {
  const auto widen = [](const Ops& x) -> Ops {
    const xla::XlaOp keys = x[0], first = x[1], last = x[2];
    const xla::XlaOp one = U64(keys, 1);
    const xla::XlaOp before = xla::Max(first, one) - one;
    const xla::XlaOp after =
        xla::Min(last + one, U64(keys, SizesOf(keys)[0] - 1));
    return {keys,
            xla::Select(xla::Eq(Lookup(keys, before), keys), before, first),
            xla::Select(xla::Eq(Lookup(keys, after), keys), after, last)};
  };
  const xla::XlaOp index = LinearIndex(keys.builder(), SizesOf(keys));
  const Ops runs = Loop(
      {keys, index, index},
      [&](const Ops& x) { return xla::Ne(widen(x)[1], x[1]); }, widen);
  return {runs[1], runs[2]};
}

// CUDA shuffles each run of equal keys: for j from its last place down to 1, it
// swaps place j with place `word % (j + 1)`, where the words are those of the
// thread whose number is the run's first index. Returns the index that each
// element comes from, by following it back through those swaps.
xla::XlaOp ShuffleRuns(const Origin& origin, xla::XlaOp keys) {
  const Ops runs = FindRuns(keys);
  const xla::XlaOp index = LinearIndex(keys.builder(), SizesOf(keys));
  enum { kJ, kPlace, kFirst, kLastPlace, kSeed, kCounter };
  const Ops result = Loop(
      {U64(keys, 1), index - runs[0], runs[0], runs[1] - runs[0], origin.seed,
       origin.counter},
      [](const Ops& x) { return xla::Le(x[kJ], x[kLastPlace]); },
      [](Ops x) {
        const xla::XlaOp j = Expand(x[kJ], SizesOf(x[kPlace]));
        const xla::XlaOp nth = x[kLastPlace] - j;
        const Origin origin = {KeepInLoop(x[kSeed], x[kJ]), x[kCounter]};
        const xla::XlaOp thread = KeepInLoop(x[kFirst], x[kJ]);
        const xla::XlaOp other =
            Bits::ForThreads(origin, nth >> U64(j, 2), thread, nth).Word() %
            (j + U64(j, 1));
        const xla::XlaOp swapped =
            xla::Select(xla::Eq(x[kPlace], j), other,
                        xla::Select(xla::Eq(x[kPlace], other), j, x[kPlace]));
        x[kPlace] = xla::Select(xla::Le(j, x[kLastPlace]), swapped, x[kPlace]);
        x[kJ] = x[kJ] + U64(j, 1);
        return x;
      });
  return runs[0] + result[kPlace];
}

// The running sum or maximum along each row of a non-negative matrix. Long rows
// go block by block: one window over a whole row takes quadratic time unless
// XLA recognizes it, and it does not always.
xla::XlaOp Accumulate(xla::XlaOp x, bool maximum) {
  constexpr int64_t kBlock = 16;
  const int64_t rows = SizesOf(x)[0], size = SizesOf(x)[1];
  const auto combine = [&](const Ops& y) {
    return maximum ? xla::Max(y[0], y[1]) : y[0] + y[1];
  };
  if (size <= kBlock) {
    return xla::ReduceWindowWithGeneralPadding(
        x, Like(x, 0), ScalarComputation({TypeOf(x), TypeOf(x)}, combine),
        /*window_dimensions=*/{1, size}, /*window_strides=*/{1, 1},
        /*base_dilations=*/{}, /*window_dilations=*/{},
        /*padding=*/{{0, 0}, {size - 1, 0}});
  }
  const int64_t blocks = (size + kBlock - 1) / kBlock;
  const std::vector<int64_t> blocked = {rows, blocks, kBlock};
  const auto zeros = [&](int64_t n) { return Expand(Like(x, 0), {rows, n}); };
  const xla::XlaOp padded =
      xla::ConcatInDim(x.builder(), {x, zeros(blocks * kBlock - size)}, 1);
  const xla::XlaOp within = xla::Reshape(
      Accumulate(xla::Reshape(padded, {rows * blocks, kBlock}), maximum),
      blocked);
  const xla::XlaOp totals = xla::Reshape(
      xla::SliceInDim(within, kBlock - 1, kBlock, 1, 2), {rows, blocks});
  const xla::XlaOp before = xla::ConcatInDim(
      x.builder(),
      {zeros(1),
       Accumulate(xla::SliceInDim(totals, 0, blocks - 1, 1, 1), maximum)},
      1);
  const xla::XlaOp all =
      combine({within, xla::BroadcastInDim(before, blocked, {0, 1})});
  return xla::SliceInDim(xla::Reshape(all, {rows, blocks * kBlock}), 0, size, 1,
                         1);
}

}  // namespace

xla::XlaOp BuildPermutation(const SamplerArgs& args) {
  const xla::XlaOp keys = PermutationKeys(args);
  const Ops sorted = SortBy(keys, LinearIndex(keys.builder(), args.draw.sizes));
  const Origin after_keys = {
      args.origin.seed,
      args.origin.counter + U64(keys, GetLayout(args.draw).rounds)};
  return Lookup(sorted[1], ShuffleRuns(after_keys, sorted[0]));
}

xla::XlaOp BuildMultinomial(const SamplerArgs& args) {
  const int64_t samples = args.draw.sizes.back();
  const int64_t rows = NumElements(args.draw) / samples;
  const int64_t classes = SizesOf(args.inputs[0]).back();
  const std::vector<int64_t> sizes = {rows, samples};
  const xla::PrimitiveType type = ComputeType(TypeOf(args.inputs[0]));
  const xla::XlaOp weights =
      xla::Reshape(To(args.inputs[0], type), {rows, classes});

  // Sums are rounded block by block. The maximum makes them rise only at
  // classes that have a weight, so that no other can be picked.
  const xla::XlaOp zero = Expand(Like(weights, 0), {rows, classes});
  const xla::XlaOp cumulative =
      Accumulate(xla::Select(xla::Gt(weights, zero),
                             Accumulate(weights, /*maximum=*/false), zero),
                 /*maximum=*/true);
  const xla::XlaOp table = xla::Reshape(cumulative, {rows * classes});

  const xla::XlaOp row =
      xla::BroadcastInDim(LinearIndex(table.builder(), {rows}), sizes, {0});
  const xla::XlaOp per_round = U64(row, kMultinomialRowsPerRound);
  const xla::XlaOp thread =
      (row % per_round) * U64(row, (samples + 127) / 128 * 128) +
      LinearIndex(table.builder(), sizes, /*first_dim=*/1);
  const xla::XlaOp u =
      Bits::ForThreads(args.origin, row / per_round, thread).Uniform(xla::F32);
  const xla::XlaOp first = row * U64(row, classes);
  const xla::XlaOp last = first + U64(row, classes - 1);

  // Bisects for the first class whose cumulative weight reaches the target.
  enum { kLow, kHigh, kTarget, kTable };
  const Ops found = Loop(
      {first, last, To(u, type) * Lookup(table, last), table},
      [](const Ops& x) { return xla::Lt(x[kLow], x[kHigh]); },
      [](Ops x) {
        const xla::XlaOp one = U64(x[kLow], 1);
        const xla::XlaOp middle = (x[kLow] + x[kHigh]) >> one;
        const xla::XlaOp weight = Lookup(x[kTable], middle);
        // A tiny target can underflow to 0.
        const xla::XlaOp below =
            (xla::Lt(weight, x[kTarget]) | xla::Le(weight, Like(weight, 0))) &
            xla::Lt(middle, x[kHigh]);
        x[kLow] = xla::Select(below, middle + one, x[kLow]);
        x[kHigh] = xla::Select(below, x[kHigh], middle);
        return x;
      });
  return xla::Reshape(found[kLow] - first, args.draw.sizes);
}

}  // namespace torch_xla::rng
