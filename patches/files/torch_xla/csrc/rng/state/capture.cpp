#include "torch_xla/csrc/rng/state/capture.h"

#include <atomic>
#include <utility>

namespace torch_xla::rng {
namespace {

// Debug info is the thread-local state that autograd hands to its threads, and
// that a library can add to.
constexpr c10::DebugInfoKind kKind = c10::DebugInfoKind::PRODUCER_INFO;

// Stand-in offsets lie in the middle of ranges of this size, from an arbitrary
// point on.
constexpr uint64_t kFirstStandInRange = 0xD1CE500000000000;
constexpr uint64_t kStandInRangeSize = uint64_t{1} << 28;
std::atomic<uint64_t> stand_in_ranges{0};

uint64_t NewStandInOffset() {
  return kFirstStandInRange + kStandInRangeSize * stand_in_ranges++ +
         kStandInRangeSize / 2;
}

// Whether `offset` is within reach of the draws that follow `stand_in`.
bool IsNear(uint64_t offset, uint64_t stand_in) {
  return offset / kStandInRangeSize == stand_in / kStandInRangeSize;
}

std::atomic<uint64_t> last_id{0};

}  // namespace

Capture::Capture() : id(++last_id) {}

std::shared_ptr<Capture> Capture::Begin() {
  std::shared_ptr<Capture> capture(new Capture());
  capture->guard_.emplace(kKind, capture);
  return capture;
}

void Capture::End() {
  TORCH_CHECK(Current() == this,
              "Only the innermost capture of this thread can end.");
  guard_.reset();
}

Capture* Capture::Current() {
  return dynamic_cast<Capture*>(c10::ThreadLocalDebugInfo::get(kKind));
}

std::shared_ptr<Stream> Capture::Visible(std::shared_ptr<Stream> stream) {
  Capture* const capture = Current();
  return capture ? capture->Redirect(std::move(stream)) : stream;
}

std::shared_ptr<Stream> Capture::NewStream(State state) {
  auto stream = std::make_shared<Stream>(state);
  if (Capture* const capture = Current()) {
    std::lock_guard<std::recursive_mutex> lock(capture->mutex_);
    capture->own_.insert(stream->id);
  }
  return stream;
}

void Capture::CheckOffset(uint64_t offset) {
  TORCH_CHECK(
      (offset - kFirstStandInRange) / kStandInRangeSize >= stand_in_ranges ||
          Current() != nullptr,
      "This RNG state was read while the body of a loop was traced, and has no "
      "meaning outside of it. Read the state before or after the loop.");
}

std::shared_ptr<Stream> Capture::Redirect(std::shared_ptr<Stream> stream) {
  std::lock_guard<std::recursive_mutex> lock(mutex_);
  return own_.count(stream->id) > 0 ? stream : EntryOf(stream).copy;
}

Capture::Entry& Capture::EntryOf(const std::shared_ptr<Stream>& stream) {
  std::lock_guard<std::recursive_mutex> lock(mutex_);
  Entry& entry = entries_[stream->id];
  if (!entry.copy) {
    const State start = (outer_ ? outer_->Redirect(stream) : stream)->state();
    const State stand_in = {start.seed, NewStandInOffset()};
    entry = {stream, std::make_shared<Stream>(stand_in), stand_in,
             std::make_shared<Anchor>(start)};
  }
  return entry;
}

void Capture::Bind(const std::shared_ptr<Stream>& stream,
                   const at::Tensor& state) {
  TORCH_CHECK(state.is_xla() && state.scalar_type() == at::kInt &&
                  state.sizes() == at::IntArrayRef{4},
              "Expected an RNG state of 4 int32 words on an XLA device, but "
              "got a ",
              state.toString(), " of size ", state.sizes());
  EntryOf(stream).anchor->tensor = state;
}

Capture::Place Capture::PlaceOf(State state) {
  std::lock_guard<std::recursive_mutex> lock(mutex_);
  for (const auto& [stream, entry] : entries_) {
    if (state.seed == entry.stand_in.seed &&
        IsNear(state.offset, entry.stand_in.offset)) {
      return {stream, 0, state.offset - entry.stand_in.offset};
    }
  }
  return {0, state.seed, state.offset};
}

std::optional<Position> Capture::Record(const at::Generator& generator,
                                        const Stream& stream, State start) {
  std::lock_guard<std::recursive_mutex> lock(mutex_);
  const Place place = draws_.emplace_back(PlaceOf(start));
  if (place.stream == 0) {
    // The state may be from an outer capture, which then has to know.
    return outer_ ? outer_->Record(generator, stream, start) : std::nullopt;
  }
  Entry& entry = entries_.at(place.stream);
  if (place.stream == stream.id) {
    entry.generator = generator;
  }
  return Position{entry.anchor, place.offset};
}

std::vector<Capture::Use> Capture::uses() {
  std::lock_guard<std::recursive_mutex> lock(mutex_);
  std::vector<Use> uses;
  for (const auto& [stream, entry] : entries_) {
    uses.push_back({entry.original, entry.generator, entry.anchor->tensor,
                    PlaceOf(entry.copy->state())});
  }
  return uses;
}

std::vector<Capture::Place> Capture::draws() {
  std::lock_guard<std::recursive_mutex> lock(mutex_);
  return draws_;
}

}  // namespace torch_xla::rng
