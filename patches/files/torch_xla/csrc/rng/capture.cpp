#include "torch_xla/csrc/rng/capture.h"

#include <algorithm>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/generators.h"

namespace torch_xla::rng {
namespace {

struct OpenCaptures {
  static OpenCaptures& Get() {
    static OpenCaptures* open = new OpenCaptures();
    return *open;
  }

  std::mutex mutex;
  // Innermost last.
  std::vector<std::shared_ptr<Capture>> captures;
};

}  // namespace

Capture::Capture(c10::Device device) : device_(device) {
  // Known from the start, so that it may be saved, seeded and restored before
  // its first draw.
  Add(DefaultGenerator(device.index()), device);
}

std::shared_ptr<Capture> Capture::Begin(c10::Device device) {
  std::shared_ptr<Capture> capture(new Capture(device));
  OpenCaptures& open = OpenCaptures::Get();
  std::lock_guard<std::mutex> lock(open.mutex);
  open.captures.push_back(capture);
  return capture;
}

std::shared_ptr<Capture> Capture::Current(c10::Device device) {
  OpenCaptures& open = OpenCaptures::Get();
  std::lock_guard<std::mutex> lock(open.mutex);
  const auto it = std::find_if(
      open.captures.rbegin(), open.captures.rend(), [&](const auto& capture) {
        return capture->device_ == device ||
               capture->thread_ == std::this_thread::get_id();
      });
  return it != open.captures.rend() ? *it : nullptr;
}

Capture::Entry* Capture::Find(const Stream& stream) {
  const auto it = std::find_if(
      entries_.begin(), entries_.end(),
      [&](const Entry& entry) { return entry.stream.get() == &stream; });
  return it != entries_.end() ? &*it : nullptr;
}

Capture::Entry& Capture::Add(const at::Generator& generator,
                             c10::Device device) {
  const std::shared_ptr<Stream> stream = StreamOf(generator);
  const Stream::Snapshot start = stream->snapshot();
  entries_.push_back({generator, stream, start,
                      std::make_shared<Anchor>(start.state, device)});
  return entries_.back();
}

bool Capture::Continues(const Entry& entry) const {
  const Stream::Snapshot now = entry.stream->snapshot();
  return now.state.seed == entry.start.state.seed &&
         !(now.reseeded && now.assigned_at > began_at_);
}

void Capture::Bind(const at::Generator& generator, const at::Tensor& state) {
  TORCH_CHECK(state.is_xla() && state.scalar_type() == at::kInt &&
                  state.sizes() == at::IntArrayRef{4},
              "Expected an RNG state of 4 int32 words on an XLA device, but "
              "got a ",
              state.toString(), " of size ", state.sizes());
  std::lock_guard<std::mutex> lock(mutex_);
  Entry* entry = Find(*StreamOf(generator));
  (entry ? *entry : Add(generator, state.device())).anchor->tensor = state;
}

std::optional<Position> Capture::Reserve(const at::Generator& generator,
                                         uint64_t increment,
                                         c10::Device device) {
  const std::shared_ptr<Stream> stream = StreamOf(generator);
  std::lock_guard<std::mutex> lock(mutex_);
  Entry* entry = Find(*stream);
  if (entry == nullptr && stream->snapshot().assigned_at < began_at_) {
    entry = &Add(generator, device);
  }
  if (entry == nullptr || !Continues(*entry)) {
    return std::nullopt;
  }
  entry->used = true;
  return Position{entry->anchor, stream->Reserve(increment).state.offset -
                                     entry->start.state.offset};
}

std::vector<Capture::Use> Capture::End() {
  {
    OpenCaptures& open = OpenCaptures::Get();
    std::lock_guard<std::mutex> lock(open.mutex);
    const auto it = std::find_if(
        open.captures.begin(), open.captures.end(),
        [&](const auto& capture) { return capture.get() == this; });
    TORCH_CHECK(it != open.captures.end(), "This capture has already ended.");
    open.captures.erase(it);
  }
  std::vector<Use> uses;
  bool repeatable = true;
  for (const Entry& entry : entries_) {
    if (entry.used) {
      repeatable &= Continues(entry);
      uses.push_back({entry.generator, entry.anchor->tensor,
                      entry.stream->state().offset - entry.start.state.offset});
      entry.stream->Rewind(entry.start);
    }
  }
  TORCH_CHECK(repeatable,
              "Code that is traced once and run many times drew from a "
              "generator and then left it reseeded. Seed it outside that code, "
              "or inside torch.random.fork_rng().");
  return uses;
}

}  // namespace torch_xla::rng
