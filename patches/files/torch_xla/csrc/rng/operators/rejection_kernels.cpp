// PyTorch.
#include <ATen/ExpandUtils.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/operators/checks.h"
#include "torch_xla/csrc/rng/operators/kernels.h"
#include "torch_xla/csrc/rng/operators/trace.h"

namespace torch_xla::rng::kernels {
namespace {

at::Tensor SampleFrom(const char* op, Sampler sampler, const at::Tensor& input,
                      const OptionalGenerator& generator) {
  CheckFloating(op, input.scalar_type());
  CheckValues(input, [&](const at::Tensor& values) {
    TORCH_CHECK(All(values.ge(0)), op, " expects a non-negative input");
  });
  return Sample({sampler}, Output(input), generator, {input})[0];
}

}  // namespace

at::Tensor poisson(const at::Tensor& self, OptionalGenerator generator) {
  return SampleFrom("poisson", Sampler::kPoisson, self, generator);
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

at::Tensor standard_gamma(const at::Tensor& self, OptionalGenerator generator) {
  return SampleFrom("_standard_gamma", Sampler::kGamma, self, generator);
}

at::Tensor sample_dirichlet(const at::Tensor& self,
                            OptionalGenerator generator) {
  return SampleFrom("_sample_dirichlet", Sampler::kDirichlet, self, generator);
}

}  // namespace torch_xla::rng::kernels
