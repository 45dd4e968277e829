#ifndef XLA_TORCH_XLA_CSRC_RNG_CAPTURE_H_
#define XLA_TORCH_XLA_CSRC_RNG_CAPTURE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

// PyTorch.
#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>
#include <c10/util/ThreadLocalDebugInfo.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/state/graph_inputs.h"
#include "torch_xla/csrc/rng/state/stream.h"

namespace torch_xla::rng {

// Note [Capturing draws]
// ~~~~~~~~~~~~~~~~~~~~~~
// Dynamo, loops and export trace code once and run it many times. They trace it
// inside a Capture, which gives each generator a single anchor (see Note [RNG
// state as graph data]) and tells how far the code moved it. Before each run
// the caller reserves that much and feeds the state in place of the anchor.
// CUDA graphs work the same way.
//
// The code works on copies of the streams, so tracing moves no generator, and
// other threads notice nothing. Each copy starts at a stand-in offset, which no
// real generator has. Whatever the code then saves, restores or seeds, the
// offset of a draw tells which kind it is: one near a stand-in follows from the
// state at the start of the run, and any other is the same in every run.
//
// Captures nest: an inner one copies what the outer one sees.
class Capture : public c10::DebugInfoBase {
 public:
  // A state in terms that hold for every run: `offset` words after the start of
  // the stream with the id `stream` or, if that is 0, `seed` and `offset`.
  struct Place {
    uint64_t stream = 0;
    uint64_t seed = 0;
    uint64_t offset = 0;
  };

  // A stream that the code read, set or drew from.
  struct Use {
    std::shared_ptr<Stream> stream;
    // The generator through which the code drew, if it did.
    at::Generator generator;
    // The graph input for its state at the start. Undefined if no draw read it.
    at::Tensor state;
    Place end;
  };

  // Captures on this thread until End().
  static std::shared_ptr<Capture> Begin();
  void End();

  // The innermost capture of this thread, if any.
  static Capture* Current();

  // What stands in for `stream` on this thread: itself, outside of a capture.
  static std::shared_ptr<Stream> Visible(std::shared_ptr<Stream> stream);

  // A stream that captured code makes is new in every run, and needs no copy.
  static std::shared_ptr<Stream> NewStream(State state);

  // Throws if `offset` is from a capture, and this thread is in none.
  static void CheckOffset(uint64_t offset);

  // Makes `state`, 4 int32 words on the device, the start of `stream`.
  void Bind(const std::shared_ptr<Stream>& stream, const at::Tensor& state);

  // Notes a draw at `start` from `generator`, which has `stream`. Returns its
  // position, unless that is the same in every run.
  std::optional<Position> Record(const at::Generator& generator,
                                 const Stream& stream, State start);

  Place PlaceOf(State state);
  std::vector<Use> uses();
  // Where each draw so far started.
  std::vector<Place> draws();

  // Never 0, and never used twice.
  const uint64_t id;

 private:
  struct Entry {
    std::shared_ptr<Stream> original;
    std::shared_ptr<Stream> copy;
    State stand_in;
    std::shared_ptr<Anchor> anchor;
    at::Generator generator;
  };

  Capture();

  std::shared_ptr<Stream> Redirect(std::shared_ptr<Stream> stream);
  Entry& EntryOf(const std::shared_ptr<Stream>& stream);

  Capture* const outer_ = Current();
  std::optional<c10::DebugInfoGuard> guard_;
  std::recursive_mutex mutex_;
  // By the id of the original.
  std::map<uint64_t, Entry> entries_;
  // The ids of the streams that the code has made.
  std::set<uint64_t> own_;
  std::vector<Place> draws_;
};

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_CAPTURE_H_
