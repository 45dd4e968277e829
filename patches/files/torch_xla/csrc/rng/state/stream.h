#ifndef XLA_TORCH_XLA_CSRC_RNG_STREAM_H_
#define XLA_TORCH_XLA_CSRC_RNG_STREAM_H_

#include <cstdint>
#include <mutex>

// PyTorch.
#include <ATen/core/Tensor.h>

namespace torch_xla::rng {

// All there is to a generator's state. As on CUDA, the offset counts 32-bit
// words and is a multiple of 4, the size of a Philox block.
struct State {
  uint64_t seed = 0;
  uint64_t offset = 0;

  // CUDA's format: 16 bytes on the CPU, seed then offset. Load() also takes a
  // seed alone.
  at::Tensor Save() const;
  static State Load(const c10::TensorImpl& bytes);

  State After(uint64_t words) const { return {seed, offset + words}; }
  bool operator==(const State& other) const {
    return seed == other.seed && offset == other.offset;
  }
};

// The state behind one or more generators. Thread-safe. Python calls in with
// the GIL held, so nothing that may need it happens under the lock.
class Stream {
 public:
  explicit Stream(State state);

  State state();

  // The setters change nothing if they throw.
  void Reseed(uint64_t seed) { SetState({seed, 0}); }
  // Picks a seed of 53 bits, as CUDA does, and returns it.
  uint64_t ReseedRandomly();
  void SetOffset(uint64_t offset);
  void SetState(State state);

  // Reserves `increment` words, a multiple of 4. Returns the state before.
  State Reserve(uint64_t increment);
  // Gives that range back, unless the stream has moved since.
  void Unreserve(State start, uint64_t increment);

  // Never used twice, unlike an address.
  const uint64_t id;

 private:
  std::mutex mutex_;
  State state_;
};

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_STREAM_H_
