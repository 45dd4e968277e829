#ifndef XLA_TORCH_XLA_CSRC_RNG_SPEC_CUDA_LAYOUT_H_
#define XLA_TORCH_XLA_CSRC_RNG_SPEC_CUDA_LAYOUT_H_

#include <cstdint>
#include <vector>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/spec/draw_spec.h"

namespace torch_xla::rng {

inline int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Note [CUDA's layout]
// ~~~~~~~~~~~~~~~~~~~~
// A CUDA kernel starts T threads: one for each element, rounded up to blocks of
// 256, but no more than the GPU keeps resident. On each round, every thread
// evaluates Philox with the counter (offset / 4 + round, thread). The four
// words serve L elements, called lanes: 4, or 2 if an element takes 64 bits.
// Element i is lane (i / T) % L of thread i % T on round i / (T * L), and the
// offset grows by 4 for each round. So the values of a large tensor depend on
// the GPU, and we follow one GPU. A few samplers have a layout of their own.
//
// Every bit generator advances the offset as this layout does.

constexpr int64_t kBlockThreads = 256;

// How a run of `size` elements is cut in two, after size / 2 of them.
struct Cut {
  int64_t size;
  uint64_t first_half_rounds;
};

// CUDA cuts a tensor that is too large for 32-bit indexing into halves, and
// those again, until one kernel can fill each piece.
struct Layout {
  int64_t lanes;
  // No piece has more elements, or more threads.
  int64_t piece_size = 0;
  int64_t threads = 0;
  // For each depth, the runs that are cut there. They have at most two sizes.
  std::vector<std::vector<Cut>> cuts;
  // The rounds that are used up before the first piece, and in all.
  uint64_t first_round = 0;
  uint64_t rounds = 0;
};

// The layout of `draw`, or of one of its rows. A complex element counts as two.
// For a permutation it is the layout of the sort keys.
Layout GetLayout(const DrawSpec& draw);

// How many neighbouring elements one thread of a dropout handles at a time.
int64_t DropoutWidth(const DrawSpec& draw);

// How many bits of its sort keys a permutation of `n` compares: enough that
// nine times in ten no two are equal.
int PermutationKeyBits(int64_t n);

// The most rows that CUDA's multinomial samples in one round.
constexpr int64_t kMultinomialRowsPerRound = 65535;

// The number of elements in `draw`, or in one of its rows.
int64_t NumElements(const DrawSpec& draw);

// How far `draw`, or one of its rows, advances the offset.
uint64_t GetIncrement(const DrawSpec& draw);

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_SPEC_CUDA_LAYOUT_H_
