#ifndef XLA_TORCH_XLA_CSRC_RNG_SPEC_RUNS_H_
#define XLA_TORCH_XLA_CSRC_RNG_SPEC_RUNS_H_

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/spec/draw_spec.h"

namespace torch_xla::rng {

// Note [Runs of draws]
// ~~~~~~~~~~~~~~~~~~~~
// Unrolled, Philox is hundreds of operations, and XLA compiles them again for
// each draw. For a small draw that takes far longer than it ever will to run,
// and if many are added up they fuse into one loop, which takes quadratic time.
// So draws that come in a run share their code, in one of two ways. Neither
// changes a value.
//
// Once a graph has had a few small draws in a row, the next ones slice their
// words from a table of all blocks for the next few offsets. Each draw builds
// that table with a While loop, and XLA merges the loops that are the same.
//
// Such a table is too slow for larger draws. But on an accelerator, once one
// draw has been repeated a few times, as in initializing equal layers, one node
// computes a batch of further repeats in a loop. What is left of the batch when
// the run ends is wasted.
constexpr int64_t kTableRows = 32;

// The number of threads in the table that can serve `draw`, or 0 if none can.
int64_t TableThreads(const DrawSpec& draw);

// Follows the draws that a graph makes from one anchor.
class Runs {
 public:
  // Sets the fields of the next `draw` that say what it shares. Returns its row
  // if it is part of a batch.
  int64_t Place(DrawSpec& draw, const std::vector<uint64_t>& numbers,
                uint64_t distance);

 private:
  // By the distance of each draw so far.
  std::unordered_map<uint64_t, bool> from_table_;
  // Where the last draw ended.
  uint64_t end_ = 0;
  int64_t small_draws_ = 0;
  // The last draw, with its numbers, and how often it has come in a row.
  std::optional<DrawSpec> last_;
  std::vector<uint64_t> numbers_;
  int64_t repeats_ = 0;
};

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_SPEC_RUNS_H_
