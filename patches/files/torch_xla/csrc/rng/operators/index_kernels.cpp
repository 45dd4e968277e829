#include "torch_xla/csrc/rng/operators/index_kernels.h"

#include <limits>
#include <vector>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/operators/checks.h"
#include "torch_xla/csrc/rng/operators/trace.h"

namespace torch_xla::rng::kernels {
namespace {

void CheckWeights(const at::Tensor& weights) {
  TORCH_CHECK(All(weights.isfinite()) && All(weights.ge(0)),
              "probability tensor contains either `inf`, `nan` or element < 0");
  TORCH_CHECK(All(weights.gt(0).any(-1)),
              "invalid multinomial distribution (sum of probabilities <= 0)");
}

}  // namespace

at::Tensor randperm(int64_t n, OptionalGenerator generator,
                    std::optional<at::ScalarType> dtype,
                    std::optional<at::Layout> layout,
                    std::optional<at::Device> device) {
  TORCH_CHECK(n >= 0, "n must be non-negative, got ", n);
  // The limit is that of the dtype, even if XLA_USE_BF16 rounds the result.
  CheckPermutation(dtype.value_or(at::kLong), n);
  const Output output({n}, dtype.value_or(at::kLong), layout, device);
  return Sample({Sampler::kPermutation}, output, generator)[0];
}

at::Tensor multinomial(const at::Tensor& self, int64_t num_samples,
                       bool replacement, OptionalGenerator generator) {
  TORCH_CHECK(self.dim() == 1 || self.dim() == 2,
              "prob_dist must be 1 or 2 dim");
  TORCH_CHECK(
      self.is_floating_point(),
      "multinomial only supports floating-point dtypes for input, got: ",
      self.scalar_type());
  TORCH_CHECK(num_samples > 0, "cannot sample n_sample <= 0 samples");
  const int64_t classes = self.size(-1);
  TORCH_CHECK(classes > 0 && (replacement || num_samples <= classes),
              "cannot sample n_sample > prob_dist.size(-1) samples without "
              "replacement");
  TORCH_CHECK(classes <= 1 << 24, "number of categories cannot exceed 2^24");
  TORCH_CHECK(self.numel() / classes <= std::numeric_limits<int32_t>::max(),
              "multinomial on XLA expects fewer than 2^31 distributions");
  CheckValues(self, CheckWeights);

  if (self.numel() == 0 || (replacement && num_samples > 1)) {
    std::vector<int64_t> sizes = self.sizes().vec();
    sizes.back() = num_samples;
    return Sample({Sampler::kMultinomial},
                  Output(sizes, at::kLong, self.device()), generator,
                  {self})[0];
  }
  // Each class arrives after an exponential time. The first ones win.
  const Output output(self);
  const at::Tensor speed = self.div(
      Sample(Exponential(output.storage_type, 1), output, generator)[0]);
  return num_samples == 1 ? speed.argmax(-1, /*keepdim=*/true)
                          : std::get<1>(speed.topk(num_samples));
}

}  // namespace torch_xla::rng::kernels
