#include "torch_xla/csrc/rng/bits.h"

#include <cmath>
#include <utility>
#include <vector>

// PyTorch/XLA.
#include "torch_xla/csrc/random.h"
#include "torch_xla/csrc/rng/float_math.h"
#include "torch_xla/csrc/rng/hlo_util.h"
#include "torch_xla/csrc/rng/layout.h"

namespace torch_xla::rng {
namespace {

int CeilLog2(int64_t x) {
  int bits = 0;
  while ((int64_t{1} << bits) < x) {
    ++bits;
  }
  return bits;
}

// Divides `index`, which is below `size`, by `threads`, a multiple of 256.
// Returns the pass on which it is reached, and the thread that reaches it.
std::pair<xla::XlaOp, xla::XlaOp> PassAndThread(xla::XlaOp index, int64_t size,
                                                int64_t threads) {
  xla::XlaOp pass;
  if (size <= threads) {
    return {U64(index, 0), index};
  } else if (size <= int64_t{1} << 31) {
    // A multiplication by the reciprocal, exact for 23-bit dividends. XLA
    // would keep a division out of some fusions, and store its result.
    const int64_t divisor = threads >> 8;
    const int shift = 23 + CeilLog2(divisor);
    const uint64_t reciprocal = (uint64_t{1} << shift) / divisor + 1;
    pass = (LowWord(index >> U64(index, 8)) * U64(index, reciprocal)) >>
           U64(index, shift);
  } else {
    pass = index / U64(index, threads);
  }
  return {pass, LowWord(index - pass * U64(index, threads))};
}

// Follows the cuts down to the piece that holds the element at `index`. Returns
// the element's index in that piece, and the piece's first round.
std::pair<xla::XlaOp, xla::XlaOp> FindPiece(xla::XlaOp index,
                                            const Layout& layout) {
  xla::XlaOp round = U64(index, layout.first_round);
  if (layout.cuts.empty()) {
    return {index, round};
  }
  xla::XlaOp size = U64(index, layout.cuts[0][0].size);
  for (const std::vector<Cut>& cuts : layout.cuts) {
    // A run that is not cut is all first half.
    xla::XlaOp half = size;
    xla::XlaOp half_rounds = U64(index, 0);
    for (const Cut& cut : cuts) {
      const xla::XlaOp applies = xla::Eq(size, U64(index, cut.size));
      half = xla::Select(applies, U64(index, cut.size / 2), half);
      half_rounds =
          xla::Select(applies, U64(index, cut.first_half_rounds), half_rounds);
    }
    const xla::XlaOp in_second = xla::Ge(index, half);
    index = xla::Select(in_second, index - half, index);
    round = xla::Select(in_second, round + half_rounds, round);
    size = xla::Select(in_second, size - half, half);
  }
  return {index, round};
}

// See Note [Runs of small draws].
Block BlocksFromTable(const Origin& origin, const Draw& draw) {
  const int64_t threads = TableThreads(draw);
  const xla::XlaOp index =
      LinearIndex(origin.seed.builder(), {kTableRows * threads});
  // Offsets wrap at 2^64, so counters do at 2^62.
  const xla::XlaOp counter =
      (origin.counter + (index >> U64(index, CeilLog2(threads)))) &
      U64(index, ~uint64_t{0} >> 2);
  Block block =
      RolledPhilox(origin.seed, counter, index & U64(index, threads - 1));
  const xla::XlaOp start = To(origin.table_row * U64(index, threads), xla::S32);
  for (xla::XlaOp& words : block) {
    words = xla::Reshape(xla::DynamicSlice(words, {start}, {NumElements(draw)}),
                         draw.sizes);
  }
  return block;
}

xla::XlaOp UniformF32(xla::XlaOp word, float scale = 1) {
  const xla::XlaOp x = To(To(word, xla::U32), xla::F32);
  return x * Like(x, scale * 0x1p-32f) + Like(x, scale * 0x1p-33f);
}

xla::XlaOp UniformF64(xla::XlaOp first, xla::XlaOp second) {
  const xla::XlaOp bits = LowWord(first) ^ (LowWord(second) << U64(first, 21));
  const xla::XlaOp x = To(To(bits, xla::S64), xla::F64);
  return x * Like(x, 0x1p-53) + Like(x, 0x1p-54);
}

}  // namespace

Bits Bits::ForThreads(const Origin& origin, xla::XlaOp round, xla::XlaOp thread,
                      std::optional<xla::XlaOp> lane) {
  return Bits(Philox(origin.seed, origin.counter + round, thread), lane);
}

Bits Bits::ForAttempt(const Origin& origin, xla::XlaOp attempt,
                      const std::vector<int64_t>& sizes) {
  // No CUDA kernel has this many threads, so these blocks are no other draw's.
  const xla::XlaOp unused = (attempt + U64(attempt, 1)) << U64(attempt, 40);
  const BitGenerator generate = GetXlaBitGenerator();
  if (!generate) {
    return Bits(Philox(origin.seed, origin.counter,
                       unused + LinearIndex(attempt.builder(), sizes)));
  }
  Block block;
  for (size_t i = 0; i < block.size(); ++i) {
    // Philox makes unrelated keys out of neighbouring seeds and offsets.
    const Block key =
        Philox(origin.seed, origin.counter, unused + U64(unused, i));
    const auto join = [&](int at) {
      return LowWord(key[at]) | (key[at + 1] << U64(unused, 32));
    };
    block[i] = To(generate(join(0), join(2), sizes), xla::U64);
  }
  return Bits(block);
}

Bits Bits::ForElements(const Origin& origin, const Draw& draw, int part) {
  if (GetXlaBitGenerator()) {
    return ForAttempt(origin, U64(origin.seed, part), draw.sizes);
  }
  if (origin.table_row.valid()) {
    return Bits(BlocksFromTable(origin, draw));
  }
  xla::XlaOp index =
      LinearIndex(origin.seed.builder(), draw.sizes, draw.per_row);
  if (c10::isComplexType(draw.dtype)) {
    index = index + index + U64(index, part);
  }

  const Layout layout = GetLayout(draw);
  const auto [index_in_piece, first_round] = FindPiece(index, layout);
  const auto [pass, thread] =
      PassAndThread(index_in_piece, layout.piece_size, layout.threads);
  const bool one_lane = layout.piece_size <= layout.threads;
  return ForThreads(origin,
                    (pass >> U64(pass, CeilLog2(layout.lanes))) + first_round,
                    thread, one_lane ? std::nullopt : std::optional(pass));
}

Bits Bits::ForDropout(const Origin& origin, const Draw& draw) {
  const int64_t width = DropoutWidth(draw);
  if (width == 1 || GetXlaBitGenerator()) {
    return ForElements(origin, draw);
  }
  // A thread takes `width` neighbours on each pass, from a block of its own, or
  // from two if there are eight.
  const xla::XlaOp index = LinearIndex(origin.seed.builder(), draw.sizes);
  auto [round, thread] =
      PassAndThread(index >> U64(index, CeilLog2(width)),
                    NumElements(draw) / width, GetLayout(draw).threads);
  const xla::XlaOp lane = index & U64(index, width - 1);
  if (width == 8) {
    round = round + round + (lane >> U64(lane, 2));
  }
  return ForThreads(origin, round, thread, lane);
}

Bits Bits::ForBernoulliTensor(const Origin& origin, const Draw& draw) {
  if (GetXlaBitGenerator()) {
    return ForElements(origin, draw);
  }
  const xla::XlaOp index = LinearIndex(origin.seed.builder(), draw.sizes);
  return ForThreads(origin, U64(index, 0), index >> U64(index, 2), index);
}

xla::XlaOp Bits::ByLane(uint64_t bit, xla::XlaOp set, xla::XlaOp clear) const {
  return lane_ ? xla::Select(xla::Eq(*lane_ & U64(set, bit), U64(set, 0)),
                             clear, set)
               : clear;
}

xla::XlaOp Bits::Word() const {
  return LowWord(ByLane(2, ByLane(1, block_[3], block_[2]),
                        ByLane(1, block_[1], block_[0])));
}

xla::XlaOp Bits::DoubleWord() const {
  return (ByLane(1, block_[2], block_[0]) << U64(block_[0], 32)) |
         LowWord(ByLane(1, block_[3], block_[1]));
}

xla::XlaOp Bits::Uniform(xla::PrimitiveType type) const {
  return type == xla::F64 ? UniformF64(ByLane(1, block_[2], block_[0]),
                                       ByLane(1, block_[3], block_[1]))
                          : UniformF32(Word());
}

xla::XlaOp Bits::Normal(xla::PrimitiveType type) const {
  // Box-Muller. Even lanes take the sine, and odd ones the cosine.
  xla::XlaOp u, angle;
  if (type == xla::F64) {
    u = UniformF64(block_[0], block_[1]);
    angle = UniformF64(block_[2], block_[3]) * Like(u, 2 * M_PI);
  } else {
    u = UniformF32(ByLane(2, block_[2], block_[0]));
    angle = UniformF32(ByLane(2, block_[3], block_[1]), 2 * M_PI);
  }
  const xla::XlaOp cosine =
      lane_ ? To(To(*lane_ & U64(u, 1), xla::S32), type) : Like(u, 0);
  return xla::Sqrt(Like(u, -2) * xla::Log(u)) * SinOrCos(angle, cosine);
}

}  // namespace torch_xla::rng
