#include "torch_xla/csrc/rng/operators/device_check.h"

#include <atomic>
#include <cstdint>

// PyTorch.
#include <ATen/core/PhiloxRNGEngine.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/backend.h"
#include "torch_xla/csrc/rng/operators/distributions.h"
#include "torch_xla/csrc/rng/operators/settings.h"
#include "torch_xla/csrc/rng/state/graph_inputs.h"
#include "torch_xla/csrc/rng/state/shared_state.h"

namespace torch_xla::rng {

void CheckDeviceOnce(c10::Device device) {
  static std::atomic<bool> passed = false;
  if (passed || IsKnownDevice()) {
    return;
  }
  // Two rounds of four lanes. Every word of the state and the distance matters,
  // and the second round's counter carries into its high word.
  constexpr int64_t kThreads = 256, kSize = 8 * kThreads;
  constexpr State kState = {0x9E3779B97F4A7C15, 0xFEDCBA9280000000};
  constexpr uint64_t kDistance = 0x17FFFFFFC;
  const Distribution distribution = Random(at::kInt);
  DrawSpec draw = {
      distribution.sampler, at::kInt, {kSize}, GetTarget(), kThreads};
  // The other bit generators take their keys from Philox.
  draw.target.generator = BitGeneratorKind::kPhilox;
  const int64_t number_words = 2 * distribution.numbers.size();
  const at::Tensor drawn =
      TraceDraw(
          draw, kDistance,
          {UploadWords(&kState, {4}, device),
           UploadWords(distribution.numbers.data(), {number_words}, device)},
          at::kInt)[0]
          .cpu();
  const auto* words = static_cast<const int32_t*>(drawn.const_data_ptr());

  for (int64_t thread = 0; thread < kThreads; ++thread) {
    at::Philox4_32 engine(kState.seed, thread, (kState.offset + kDistance) / 4);
    for (int64_t i = thread; i < kSize; i += kThreads) {
      const int32_t expected = engine() & 0x7FFFFFFF;
      const int32_t seen = words[i];
      TORCH_CHECK(
          seen == expected, "The XLA device '", GetDeviceKind(),
          "' computes Philox wrongly, so its random numbers cannot be trusted: "
          "element ",
          i, " of a known draw is ", seen, ", not ", expected,
          ". Philox needs exact 32-bit unsigned arithmetic, and exact 64-bit "
          "arithmetic with XLA_RNG_LOWERING=cpu. To draw on the host instead, "
          "pass a CPU generator.");
    }
  }
  passed = true;
}

}  // namespace torch_xla::rng
