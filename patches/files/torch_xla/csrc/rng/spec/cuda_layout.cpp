#include "torch_xla/csrc/rng/spec/cuda_layout.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <utility>

// PyTorch.
#include <c10/util/accumulate.h>

namespace torch_xla::rng {
namespace {

constexpr int64_t kMaxIndex = std::numeric_limits<int32_t>::max();

int64_t Lanes(const DrawSpec& draw) {
  switch (draw.sampler) {
    case Sampler::kInteger64:
    case Sampler::kPermutation:
      return 2;
    case Sampler::kInteger32:
    case Sampler::kDropout:
      return 4;
    default:
      return c10::toRealValueType(draw.dtype) == c10::kDouble ? 2 : 4;
  }
}

// The most elements that one kernel fills.
int64_t MaxPieceSize(const DrawSpec& draw) {
  const auto indexable = [](int64_t bytes) {
    return CeilDiv(kMaxIndex, bytes);
  };
  switch (draw.sampler) {
    case Sampler::kDropout:
    case Sampler::kRrelu:
      return std::numeric_limits<int64_t>::max();
    case Sampler::kPermutation:
      return indexable(PermutationKeyBits(NumElements(draw)) <= 32 ? 4 : 8);
    default:
      return indexable(c10::elementSize(c10::toRealValueType(draw.dtype)));
  }
}

int64_t KernelThreads(const DrawSpec& draw, int64_t size) {
  return std::min(draw.resident_threads,
                  kBlockThreads * CeilDiv(size, kBlockThreads));
}

uint64_t KernelRounds(const DrawSpec& draw, int64_t size) {
  return CeilDiv(size, KernelThreads(draw, size) * Lanes(draw));
}

// The rounds of all pieces of a run. There can be millions of pieces, but few
// sizes, whose answers are kept in `known`.
uint64_t RunRounds(const DrawSpec& draw, int64_t size,
                   std::map<int64_t, uint64_t>& known) {
  if (size <= MaxPieceSize(draw)) {
    return KernelRounds(draw, size);
  }
  uint64_t& rounds = known[size];
  if (rounds == 0) {
    rounds = RunRounds(draw, size / 2, known) +
             RunRounds(draw, size - size / 2, known);
  }
  return rounds;
}

void AddCuts(const DrawSpec& draw, int64_t size, Layout& layout) {
  std::map<int64_t, uint64_t> known;
  // CUDA reserves for the whole tensor before it looks at its size.
  layout.first_round = layout.rounds;
  layout.rounds += RunRounds(draw, size, known);
  for (std::set<int64_t> runs = {size}; !runs.empty();) {
    std::vector<Cut>& cuts = layout.cuts.emplace_back();
    for (const int64_t run : std::exchange(runs, {})) {
      cuts.push_back({run, RunRounds(draw, run / 2, known)});
      for (const int64_t half : {run / 2, run - run / 2}) {
        if (half > layout.piece_size) {
          runs.insert(half);
        }
      }
    }
  }
}

}  // namespace

int64_t NumElements(const DrawSpec& draw) {
  return c10::multiply_integers(draw.sizes.begin() + draw.per_row,
                                draw.sizes.end());
}

Layout GetLayout(const DrawSpec& draw) {
  Layout layout{Lanes(draw)};
  const int64_t size =
      NumElements(draw) * (c10::isComplexType(draw.dtype) ? 2 : 1);
  if (size > 0) {
    layout.piece_size = std::min(size, MaxPieceSize(draw));
    layout.threads = KernelThreads(draw, layout.piece_size);
    layout.rounds = KernelRounds(draw, size);
  }
  if (size > layout.piece_size) {
    AddCuts(draw, size, layout);
  }
  return layout;
}

int64_t DropoutWidth(const DrawSpec& draw) {
  int64_t width = 16 / c10::elementSize(draw.dtype);
  while (NumElements(draw) % width != 0) {
    width /= 2;
  }
  return width;
}

int PermutationKeyBits(int64_t n) {
  const double size = n;
  const double keys = size + (6 * size * size + 1) / (12 * std::log(10.0 / 9));
  return std::min(64, static_cast<int>(std::ceil(std::log2(keys))));
}

uint64_t GetIncrement(const DrawSpec& draw) {
  const int64_t size = NumElements(draw);
  switch (draw.sampler) {
    case Sampler::kBernoulliTensor:
      return size > 0 ? 12 : 0;
    case Sampler::kPermutation:
      return 4 * (GetLayout(draw).rounds + CeilDiv(size, 4));
    case Sampler::kMultinomial:
      return size > 0 ? 4 * CeilDiv(size / draw.sizes.back(),
                                    kMultinomialRowsPerRound)
                      : 0;
    // CUDA reserves these amounts even for an empty tensor.
    case Sampler::kPoisson:
      return 20;
    case Sampler::kGamma:
    case Sampler::kDirichlet:
      return 12;
    case Sampler::kBinomial:
      return 44;
    case Sampler::kStates:
      return size * draw.stride;
    default:
      return 4 * GetLayout(draw).rounds;
  }
}

}  // namespace torch_xla::rng
