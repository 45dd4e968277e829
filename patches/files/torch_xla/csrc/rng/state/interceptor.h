#ifndef XLA_TORCH_XLA_CSRC_RNG_STATE_INTERCEPTOR_H_
#define XLA_TORCH_XLA_CSRC_RNG_STATE_INTERCEPTOR_H_

#include <memory>
#include <optional>
#include <utility>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/state/generators.h"
#include "torch_xla/csrc/rng/state/graph_inputs.h"
#include "torch_xla/csrc/rng/state/inherited.h"

namespace torch_xla::rng {

// Code that is traced once and run many times must neither move a generator nor
// keep its state. A thread that traces such code may have one of these.
class Interceptor {
 public:
  static const Inherited<Interceptor>& Current() {
    static const auto& current = *new Inherited<Interceptor>("xla.rng.tracing");
    return current;
  }

  virtual ~Interceptor() = default;

  // What stands in for `state`.
  virtual std::shared_ptr<SharedState> Redirect(
      std::shared_ptr<SharedState> state) = 0;

  // Notes a state that the code has made.
  virtual void Adopt(const SharedState& state) = 0;

  // Notes a draw at `start` from `generator`, which has `state`. Returns its
  // position, unless that is the same in every run.
  virtual std::optional<Position> Record(const at::Generator& generator,
                                         const SharedState& state,
                                         State start) = 0;

  const uint64_t id = NewId();
};

// `state` as this thread sees it.
inline std::shared_ptr<SharedState> Visible(
    std::shared_ptr<SharedState> state) {
  const auto interceptor = Interceptor::Current().Get();
  return interceptor ? interceptor->Redirect(std::move(state)) : state;
}

inline std::shared_ptr<SharedState> VisibleState(
    const at::Generator& generator) {
  return Visible(GetSharedState(generator));
}

inline std::shared_ptr<SharedState> NewSharedState(State state) {
  auto shared = std::make_shared<SharedState>(state);
  if (const auto interceptor = Interceptor::Current().Get()) {
    interceptor->Adopt(*shared);
  }
  return shared;
}

// HasCpuGenerator(), which such code must not have.
inline bool DrawsOnCpu(const std::optional<at::Generator>& generator,
                       c10::Device device) {
  const bool on_cpu = HasCpuGenerator(generator, device);
  TORCH_CHECK(!on_cpu || !Interceptor::Current().Get(),
              "A CPU generator would give every run of this traced code, "
              "such as every iteration of a loop, the same numbers. Use "
              "torch.Generator(\"xla\").");
  return on_cpu;
}

}  // namespace torch_xla::rng

#endif  // XLA_TORCH_XLA_CSRC_RNG_STATE_INTERCEPTOR_H_
