#ifndef XLA_TORCH_XLA_CSRC_RNG_STATE_CAPTURE_H_
#define XLA_TORCH_XLA_CSRC_RNG_STATE_CAPTURE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

// PyTorch.
#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/state/interceptor.h"

namespace torch_xla::rng {

// Note [Capturing draws]
// ~~~~~~~~~~~~~~~~~~~~~~
// Dynamo, loops and export trace code once and run it many times. They trace it
// inside a Capture, which gives each generator a single anchor (see Note [RNG
// state as graph data]) and tells how far the code moved it. Before each run
// the caller reserves that much and feeds the state in place of the anchor.
// CUDA graphs work the same way.
//
// The code works on copies of the states, so tracing moves no generator, and
// other threads notice nothing. Each copy starts at a stand-in offset, which no
// real generator has. Whatever the code then saves, restores or seeds, the
// offset of a draw tells which kind it is: one near a stand-in follows from the
// state at the start of the run, and any other is the same in every run.
//
// Captures nest: an inner one copies what the outer one sees.
class Capture : public Interceptor {
 public:
  // A state in terms that hold for every run: `offset` words after the start of
  // the state with the id `source` or, if that is 0, `seed` and `offset`.
  struct Place {
    uint64_t source = 0;
    uint64_t seed = 0;
    uint64_t offset = 0;
  };

  // A state that the code read, set or drew from.
  struct Use {
    std::shared_ptr<SharedState> source;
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
  static std::shared_ptr<Capture> Innermost();

  // Throws if `offset` is from a capture, and this thread is in none.
  static void CheckOffset(uint64_t offset);

  // Makes `state`, 4 int32 words on the device, the start of `source`.
  void Bind(const std::shared_ptr<SharedState>& source,
            const at::Tensor& state);

  std::shared_ptr<SharedState> Redirect(
      std::shared_ptr<SharedState> source) override;
  void Adopt(const SharedState& source) override;
  std::optional<Position> Record(const at::Generator& generator,
                                 const SharedState& source,
                                 State start) override;

  Place PlaceOf(State state);
  std::vector<Use> uses();
  // Where each draw so far started.
  std::vector<Place> draws();

 private:
  struct Entry {
    std::shared_ptr<SharedState> original;
    std::shared_ptr<SharedState> copy;
    State stand_in;
    std::shared_ptr<Anchor> anchor;
    at::Generator generator;
  };

  Capture() = default;

  Entry& EntryOf(const std::shared_ptr<SharedState>& source);

  const std::shared_ptr<Capture> outer_ = Innermost();
  // What follows is guarded by SharedState::mutex.
  // By the id of the original.
  std::map<uint64_t, Entry> entries_;
  // The ids of the states that the code has made, which are new in every run.
  std::set<uint64_t> own_;
  std::vector<Place> draws_;
};

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_STATE_CAPTURE_H_
