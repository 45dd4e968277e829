#include "torch_xla/csrc/rng/layout.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <limits>

// PyTorch.
#include <c10/util/Exception.h>
#include <c10/util/accumulate.h>

namespace torch_xla::rng {
namespace {

constexpr int64_t kBlockThreads = 256;
constexpr int64_t kH100ResidentThreads = 132 * 2048;
constexpr int64_t kMaxIndex = std::numeric_limits<int32_t>::max();

int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

bool IsValidThreadCount(int64_t threads) {
  return threads > 0 && threads <= kMaxIndex && threads % kBlockThreads == 0;
}

std::atomic<int64_t>& ResidentThreads() {
  static std::atomic<int64_t> threads = [] {
    const char* text = std::getenv("XLA_RNG_RESIDENT_THREADS");
    if (text == nullptr || *text == '\0') {
      return kH100ResidentThreads;
    }
    char* end = nullptr;
    const int64_t value = std::strtoll(text, &end, 10);
    TORCH_CHECK_VALUE(*end == '\0' && IsValidThreadCount(value),
                      "XLA_RNG_RESIDENT_THREADS must be a positive multiple of "
                      "256 below 2^31, but is '",
                      text, "'");
    return value;
  }();
  return threads;
}

int64_t Lanes(const Draw& draw) {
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

// The size of the elements that CUDA's kernel indexes, or 0 if that kernel
// never splits a tensor.
int64_t IndexedElementSize(const Draw& draw) {
  switch (draw.sampler) {
    case Sampler::kDropout:
    case Sampler::kRrelu:
      return 0;
    case Sampler::kPermutation:
      return PermutationKeyBits(NumElements(draw)) <= 32 ? 4 : 8;
    default:
      return c10::elementSize(c10::toRealValueType(draw.dtype));
  }
}

void AddPieces(const Draw& draw, int64_t start, int64_t size, Layout& layout) {
  const int64_t threads = std::min(
      draw.resident_threads, kBlockThreads * CeilDiv(size, kBlockThreads));
  const uint64_t first_round = layout.rounds;
  // CUDA reserves before it looks at the size, and wastes that if it splits.
  layout.rounds += CeilDiv(size, threads * layout.lanes);
  if ((size - 1) * IndexedElementSize(draw) < kMaxIndex) {
    layout.pieces.push_back({start, size, threads, first_round});
  } else {
    AddPieces(draw, start, size / 2, layout);
    AddPieces(draw, start + size / 2, size - size / 2, layout);
  }
}

}  // namespace

int64_t GetResidentThreads() { return ResidentThreads(); }

void SetResidentThreads(int64_t threads) {
  TORCH_CHECK_VALUE(IsValidThreadCount(threads),
                    "The number of resident threads must be a positive "
                    "multiple of 256 below 2^31, but got ",
                    threads);
  ResidentThreads() = threads;
}

int64_t NumElements(const Draw& draw) {
  return c10::multiply_integers(draw.sizes.begin() + draw.per_row,
                                draw.sizes.end());
}

Layout GetLayout(const Draw& draw) {
  Layout layout{Lanes(draw), {}, 0};
  const int64_t size =
      NumElements(draw) * (c10::isComplexType(draw.dtype) ? 2 : 1);
  if (size > 0) {
    AddPieces(draw, 0, size, layout);
  }
  return layout;
}

int64_t TableThreads(const Draw& draw) {
  const int64_t size = NumElements(draw);
  const bool elementwise = draw.sampler <= Sampler::kBernoulli;
  if (!elementwise || c10::isComplexType(draw.dtype) || size == 0 ||
      size > std::min<int64_t>(4096, draw.resident_threads)) {
    return 0;
  }
  return size <= 256 ? 256 : (size <= 1024 ? 1024 : 4096);
}

int64_t DropoutWidth(const Draw& draw) {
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

uint64_t GetIncrement(const Draw& draw) {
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
