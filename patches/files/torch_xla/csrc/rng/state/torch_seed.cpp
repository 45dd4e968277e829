#include "torch_xla/csrc/rng/state/torch_seed.h"

#include <algorithm>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/state/interceptor.h"

namespace torch_xla::rng {
namespace {

// A thread, together with its backward passes. Guarded by SharedState::mutex.
struct Thread {
  static Thread& Get() {
    static const auto& current = *new Inherited<Thread>("xla.rng.thread");
    if (!current.Get()) {
      current.Set(std::make_shared<Thread>());
    }
    return *current.Get();
  }

  const uint64_t id = NewId();
  std::shared_ptr<TorchSeed> waiting;
  uint64_t uses = 0;
};

bool IsAnotherThreads(const SharedState::Record& record) {
  return record.set_by != 0 && record.set_by != Thread::Get().id;
}

template <typename Map>
void Merge(const Map& from, Map& into) {
  for (const auto& [key, offset] : from) {
    into[key] = std::max(into[key], offset);
  }
}

}  // namespace

struct SeedObserver final : SharedState::Observer {
  static void Install() { SharedState::observer = &instance; }

  SharedState::Record OnRead(const SharedState& state) override {
    const TorchSeed* seed = Thread::Get().waiting.get();
    const std::optional<c10::DeviceIndex> index =
        seed ? FindDefault(state) : std::nullopt;
    const bool applies = index && seed->devices_.value_or(*index) == index &&
                         seed->MayReplace(state.record);
    return applies ? seed->record_ : state.record;
  }

  void BeforeChange(const SharedState& state) override {
    if (FindDefault(state)) {
      Thread& thread = Thread::Get();
      ++thread.uses;
      if (const auto seed = std::exchange(thread.waiting, nullptr)) {
        seed->Apply();
      }
    }
  }

  static SeedObserver instance;
};

SeedObserver SeedObserver::instance;

TorchSeed::TorchSeed(uint64_t seed, Devices devices)
    : devices_(devices),
      record_{{seed, 0}, NewId(), NewId(), Thread::Get().id},
      superseded_(Thread::Get().waiting) {}

std::shared_ptr<TorchSeed> TorchSeed::Make(uint64_t seed, Devices devices,
                                           bool wait) {
  Lock lock(SharedState::mutex);
  SeedObserver::Install();
  std::shared_ptr<TorchSeed> made(new TorchSeed(seed, devices));
  if (wait) {
    Thread::Get().waiting = made;
  } else {
    made->Apply();
  }
  return made;
}

bool TorchSeed::MayReplace(const SharedState::Record& record) const {
  return record.set_at < record_.set_at || IsAnotherThreads(record);
}

void TorchSeed::Apply() {
  replaced_.emplace();
  ForEachDefault(devices_, [&](c10::DeviceIndex, SharedState& state) {
    if (MayReplace(state.record)) {
      state.record = record_;
    } else if (state.record.set_by == 0) {
      TORCH_WARN_ONCE(
          "This thread called torch.manual_seed, but another one set XLA's RNG "
          "state before this one drew on XLA. That state stays. To seed XLA at "
          "once, call torch.xla.manual_seed.");
    }
  });
}

void TorchSeed::UndoOne(Reached& reached) {
  Merge(reached_, reached);
  Thread::Get().waiting = superseded_.lock();
  bool undone = true;
  ForEachDefault(devices_, [&](c10::DeviceIndex index, SharedState& state) {
    SharedState::Record& record = state.record;
    if (record.set_at != record_.set_at || !replaced_) {
      undone = false;
      return;
    }
    if (record.state.offset > 0) {
      Merge(Reached{{{index, record.state.seed}, record.state.offset}},
            reached);
    }
    record = replaced_->Of(index);
    record.stretch = NewId();
    if (const auto it = reached.find({index, record.state.seed});
        it != reached.end()) {
      record.state.offset = std::max(record.state.offset, it->second);
    }
    // Another thread does not know what this one drew, so its seed now stays.
    if (IsAnotherThreads(record)) {
      record.set_at = NewId();
    }
  });
  if (undone) {
    replaced_.reset();
  }
}

void TorchSeed::Undo(const std::vector<TorchSeed*>& seeds, TorchSeed* earlier) {
  Lock lock(SharedState::mutex);
  Reached reached;
  std::for_each(seeds.rbegin(), seeds.rend(),
                [&](TorchSeed* seed) { seed->UndoOne(reached); });
  if (earlier != nullptr) {
    Merge(reached, earlier->reached_);
  }
}

bool TorchSeed::InEffect() const {
  bool follows = false, set = false;
  ForEachDefault(devices_, [&](c10::DeviceIndex, SharedState& state) {
    if (state.record.set_at >= record_.set_at) {
      (state.record.set_by == 0 ? set : follows) = true;
    }
  });
  return replaced_ && follows && !set;
}

Fork::Fork() : waiting_(Thread::Get().waiting), uses_(Thread::Get().uses) {
  Lock lock(SharedState::mutex);
  SeedObserver::Install();
}

bool Fork::Used() const { return Thread::Get().uses != uses_; }

void Fork::Restore(Devices devices) const {
  Lock lock(SharedState::mutex);
  Thread::Get().waiting = waiting_;
  ForEachDefault(devices, [&](c10::DeviceIndex index, SharedState& state) {
    state.record = records_.Of(index);
  });
}

}  // namespace torch_xla::rng
