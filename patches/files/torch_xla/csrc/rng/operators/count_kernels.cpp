#include "torch_xla/csrc/rng/operators/count_kernels.h"

// PyTorch.
#include <ATen/ExpandUtils.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/operators/checks.h"
#include "torch_xla/csrc/rng/operators/trace.h"

namespace torch_xla::rng::kernels {

at::Tensor poisson(const at::Tensor& self, OptionalGenerator generator) {
  CheckParameter("poisson", self);
  return Sample({Sampler::kPoisson}, Output(self), generator, {self})[0];
}

at::Tensor binomial(const at::Tensor& count, const at::Tensor& prob,
                    OptionalGenerator generator) {
  CheckFloating("binomial", count.scalar_type());
  TORCH_CHECK(prob.scalar_type() == count.scalar_type(), "Found dtype ",
              prob.scalar_type(), " but expected ", count.scalar_type());
  const Output output(at::infer_size(count.sizes(), prob.sizes()),
                      count.scalar_type(), CommonDevice(count, prob));
  return Sample(
      {Sampler::kBinomial}, output, generator,
      {MoveScalar(count, output.device), MoveScalar(prob, output.device)})[0];
}

}  // namespace torch_xla::rng::kernels
