#ifndef XLA_TORCH_XLA_CSRC_RNG_CAPTURE_H_
#define XLA_TORCH_XLA_CSRC_RNG_CAPTURE_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

// PyTorch.
#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>
#include <c10/core/Device.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/stream.h"

namespace torch_xla::rng {

// Note [Capturing draws]
// ~~~~~~~~~~~~~~~~~~~~~~
// Dynamo, scan and gradient accumulation trace code once and run it many times.
// They trace it inside a Capture, which gives each generator a single anchor
// (see Note [RNG state as graph data]) and, when it ends, rewinds the generator
// and tells how far it had moved. Before each run the caller reserves that much
// and feeds the state in place of the anchor. CUDA graphs work the same way.
//
// Code that rewinds a generator, as checkpointing does, stays relative to the
// anchor. Draws after a reseeding are not captured: in a Python loop, too, they
// would be the same in every run.
//
// A capture sees the draws of its thread, and those on its device, since
// autograd runs the backward pass on another thread. Captures nest.
class Capture {
 public:
  // A generator that the captured code drew from.
  struct Use {
    at::Generator generator;
    // What the draws read as the state before the first of them.
    at::Tensor state;
    uint64_t increment;
  };

  static std::shared_ptr<Capture> Begin(c10::Device device);

  // The innermost capture that sees a draw on `device`, if any.
  static std::shared_ptr<Capture> Current(c10::Device device);

  // Makes draws from `generator` start at `state`, 4 int32 words on the device.
  void Bind(const at::Generator& generator, const at::Tensor& state);

  // Reserves `increment` words, unless the draw is not one to capture.
  std::optional<Position> Reserve(const at::Generator& generator,
                                  uint64_t increment, c10::Device device);

  std::vector<Use> End();

 private:
  struct Entry {
    at::Generator generator;
    std::shared_ptr<Stream> stream;
    Stream::Snapshot start;
    std::shared_ptr<Anchor> anchor;
    bool used = false;
  };

  explicit Capture(c10::Device device);

  Entry* Find(const Stream& stream);
  Entry& Add(const at::Generator& generator, c10::Device device);
  // Whether the stream is still where `entry.start` leads.
  bool Continues(const Entry& entry) const;

  const c10::Device device_;
  const std::thread::id thread_ = std::this_thread::get_id();
  const uint64_t began_at_ = Stream::Now();
  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_CAPTURE_H_
