#ifndef XLA_TEST_CPP_RNG_EVALUATE_H_
#define XLA_TEST_CPP_RNG_EVALUATE_H_

#include <cstdint>
#include <functional>

// PyTorch/XLA.
#include "test/cpp/cpp_test_util.h"
#include "test/cpp/torch_xla_test.h"
#include "torch_xla/csrc/aten_xla_bridge.h"
#include "torch_xla/csrc/lowering_context.h"
#include "torch_xla/csrc/ops/ops.h"
#include "torch_xla/csrc/rng/lowering/hlo_util.h"

namespace torch_xla::rng {

// Runs what `build` returns, a vector of `size`, and converts it to F64.
inline at::Tensor Evaluate(
    int64_t size, const std::function<xla::XlaOp(xla::XlaOp zero)>& build) {
  const auto lower = [&](const XlaNode& node, LoweringContext* loctx) {
    const xla::XlaOp zero = xla::ConstantR0<uint32_t>(loctx->builder(), 0);
    return node.ReturnOp(To(Expand(build(zero), {size}), xla::F64), loctx);
  };
  const torch::lazy::Value values(
      GenericOp(torch::lazy::OpKind(at::aten::rand), torch::lazy::OpList{},
                xla::ShapeUtil::MakeShape(xla::F64, {size}), lower));
  return cpp_test::ExecuteAndFetch({values}, bridge::GetCurrentDevice())[0];
}

}  // namespace torch_xla::rng

#endif  // XLA_TEST_CPP_RNG_EVALUATE_H_
