#include "torch_xla/csrc/rng/lowering/cuda_bits.h"

#include <optional>
#include <vector>

// PyTorch.
#include <c10/util/llvmMathExtras.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/spec/cuda_layout.h"

namespace torch_xla::rng {
namespace {

int CeilLog2(uint64_t x) { return c10::llvm::Log2_64_Ceil(x); }

// Divides `x`, which is at most `largest`, by a `divisor` below 2^23, as
// cheaply as their sizes allow. XLA would keep a division out of some fusions,
// and store its result.
Wide Quotient(const Wide& x, uint64_t largest, uint64_t divisor) {
  if (divisor == 1) {
    return x;
  }
  if (largest >> 31 != 0) {
    return Divide(x, divisor).first;
  }
  // A reciprocal that is rounded up gives the exact quotient if
  // largest * divisor < 2^shift.
  const auto reciprocal = [&](int shift) {
    return (uint64_t{1} << shift) / divisor + 1;
  };
  const auto k = [&](uint32_t value) { return U32(x.low, value); };
  if (const int shift = CeilLog2(largest * divisor + 1);
      shift < 32 && (largest * reciprocal(shift)) >> 32 == 0) {
    return Widen((x.low * k(reciprocal(shift))) >> k(shift));
  }
  const int shift = CeilLog2(divisor) - 1;
  return Widen(MultiplyWords(x.low, k(reciprocal(32 + shift))).high >>
               k(shift));
}

// Divides `index`, which is below `size`, by `threads`, a multiple of 256.
// Returns the pass on which it is reached, and the thread that reaches it.
std::pair<Wide, Wide> PassAndThread(const Target& target, const Wide& index,
                                    int64_t size, uint64_t threads) {
  if (static_cast<uint64_t>(size) <= threads) {
    return {WideConstant(index.low, 0), Widen(index.low)};
  }
  if (!target.accelerator() && size <= int64_t{1} << 31) {
    // In U64, the width that Philox goes on in.
    const xla::XlaOp x = To(index.low, xla::U64);
    const int shift = 23 + CeilLog2(threads >> 8);
    const uint64_t reciprocal = (uint64_t{1} << shift) / (threads >> 8) + 1;
    const xla::XlaOp pass =
        ((x >> Like(x, 8)) * Like(x, reciprocal)) >> Like(x, shift);
    return {Widen(To(pass, xla::U32)),
            Widen(To(x - pass * Like(x, threads), xla::U32))};
  }
  const int zeros = c10::llvm::countTrailingZeros(threads);
  const Wide pass =
      Quotient(index >> zeros, (size - 1) >> zeros, threads >> zeros);
  return {pass, Widen(index.low - pass.low * U32(index.low, threads))};
}

// Follows the cuts down to the piece that holds the element at `index`. Returns
// the element's index in that piece, and the piece's first round.
std::pair<Wide, Wide> FindPiece(Wide index, const Layout& layout) {
  const auto k = [&](uint64_t value) { return WideConstant(index.low, value); };
  Wide round = k(layout.first_round);
  if (layout.cuts.empty()) {
    return {index, round};
  }
  Wide size = k(layout.cuts[0][0].size);
  for (const std::vector<Cut>& cuts : layout.cuts) {
    // A run that is not cut is all first half.
    Wide half = size;
    Wide half_rounds = k(0);
    for (const Cut& cut : cuts) {
      const xla::XlaOp applies = Equal(size, k(cut.size));
      half = Choose(applies, k(cut.size / 2), half);
      half_rounds = Choose(applies, k(cut.first_half_rounds), half_rounds);
    }
    const xla::XlaOp in_first = Less(index, half);
    index = Choose(in_first, index, index - half);
    round = Choose(in_first, round, round + half_rounds);
    size = Choose(in_first, half, size - half);
  }
  return {index, round};
}

}  // namespace

Bits PlainBits(const Origin& origin, const DrawSpec& draw, const Wide& index) {
  const Layout layout = GetLayout(draw);
  const auto [index_in_piece, first_round] = FindPiece(index, layout);
  const auto [pass, thread] = PassAndThread(origin.target, index_in_piece,
                                            layout.piece_size, layout.threads);
  const Wide round = pass >> CeilLog2(layout.lanes);
  const bool one_lane = layout.piece_size <= layout.threads;
  // With one round, the counter is a scalar.
  return Bits::ForThreads(
      origin, layout.rounds == 1 ? first_round : first_round + round, thread,
      one_lane ? std::nullopt : std::optional(pass.low));
}

std::pair<Wide, Wide> DropoutRoundAndThread(const DrawSpec& draw,
                                            const Wide& index) {
  // A thread takes `width` neighbours on each pass, from a block of its own, or
  // from two if there are eight.
  const int64_t width = DropoutWidth(draw);
  auto [round, thread] =
      PassAndThread(draw.target, index >> CeilLog2(width),
                    NumElements(draw) / width, GetLayout(draw).threads);
  if (width == 8) {
    const bool fits = NumElements(draw) >> 40 == 0;
    round = fits ? Widen(round.low + round.low) : round + round;
    round.low =
        round.low | ((index.low & U32(index.low, 7)) >> U32(index.low, 2));
  }
  return {round, thread};
}

Bits DropoutBits(const Origin& origin, const DrawSpec& draw,
                 const Wide& index) {
  const auto [round, thread] = DropoutRoundAndThread(draw, index);
  return Bits::ForThreads(origin, round, thread,
                          index.low & U32(index.low, DropoutWidth(draw) - 1));
}

}  // namespace torch_xla::rng
