#include "torch_xla/csrc/rng/spec/runs.h"

#include <algorithm>
#include <utility>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/spec/cuda_layout.h"

namespace torch_xla::rng {
namespace {

constexpr int64_t kSmallDrawsBeforeTable = 8;
constexpr int64_t kRepeatsBeforeBatch = 4;
constexpr int64_t kMaxBatchRows = 8;
constexpr int64_t kMaxBatchElements = int64_t{1} << 23;

bool CanShare(const DrawSpec& draw) {
  return draw.target.generator == BitGeneratorKind::kPhilox &&
         !c10::isComplexType(draw.dtype) && NumElements(draw) > 0;
}

bool IsPlain(const DrawSpec& draw) {
  return draw.sampler <= Sampler::kBernoulli;
}

}  // namespace

int64_t TableThreads(const DrawSpec& draw) {
  if (!CanShare(draw) ||
      !(IsPlain(draw) || draw.sampler == Sampler::kDropout)) {
    return 0;
  }
  const int64_t size =
      NumElements(draw) / (IsPlain(draw) ? 1 : DropoutWidth(draw));
  // On an accelerator a larger table takes longer than the draws it serves.
  const int64_t limit = draw.target.accelerator() ? 4096 : 16384;
  if (size > std::min(limit, draw.resident_threads)) {
    return 0;
  }
  int64_t threads = 256;
  while (threads < size) {
    threads *= 4;
  }
  return threads;
}

int64_t Runs::Place(DrawSpec& draw, const std::vector<uint64_t>& numbers,
                    uint64_t distance) {
  // A draw that is recomputed takes the same form, so that XLA merges the two.
  if (const auto it = from_table_.find(distance); it != from_table_.end()) {
    draw.from_table = it->second && TableThreads(draw) > 0;
    return 0;
  }
  const bool follows =
      std::exchange(end_, distance + GetIncrement(draw)) == distance;
  if (!follows || !last_ || last_->Tie() != draw.Tie() || numbers_ != numbers) {
    last_ = draw;
    numbers_ = numbers;
    repeats_ = 0;
  }
  const int64_t batched = repeats_++ - kRepeatsBeforeBatch;
  // A dropout is compiled twice, as its mask serves the backward pass too.
  small_draws_ =
      TableThreads(draw) > 0 ? small_draws_ + (IsPlain(draw) ? 1 : 2) : 0;
  draw.from_table = from_table_[distance] =
      small_draws_ > kSmallDrawsBeforeTable;

  // With SPMD the repeats may be sharded in different ways.
  if (batched < 0 || small_draws_ > 0 || !CanShare(draw) || !IsPlain(draw) ||
      !draw.target.accelerator() || draw.target.spmd ||
      NumElements(draw) > kMaxBatchElements / 2) {
    return 0;
  }
  draw.batch_rows =
      std::min(kMaxBatchRows, kMaxBatchElements / NumElements(draw));
  return batched % draw.batch_rows;
}

}  // namespace torch_xla::rng
