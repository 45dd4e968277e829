#include "torch_xla/csrc/rng/backend.h"

#include <sstream>
#include <string>

// PyTorch.
#include <torch/csrc/lazy/core/hash.h>

// OpenXLA.
#include "xla/shape_util.h"

// PyTorch/XLA.
#include "torch_xla/csrc/aten_xla_bridge.h"
#include "torch_xla/csrc/dtype.h"
#include "torch_xla/csrc/ir.h"
#include "torch_xla/csrc/lowering_context.h"
#include "torch_xla/csrc/random.h"
#include "torch_xla/csrc/rng/lowering.h"
#include "torch_xla/csrc/runtime/runtime.h"
#include "torch_xla/csrc/status.h"
#include "torch_xla/csrc/tensor.h"
#include "torch_xla/csrc/tensor_util.h"
#include "torch_xla/csrc/xla_graph_executor.h"

namespace torch_xla::rng {
namespace {

torch::lazy::OpKind DrawOpKind() {
  static const torch::lazy::OpKind kind =
      torch::lazy::OpKind::Get("xla::rng_draw");
  return kind;
}

torch::lazy::hash_t HashDraw(const Draw& draw, uint64_t distance) {
  return torch::lazy::MHash(static_cast<int>(draw.sampler), draw.dtype,
                            draw.sizes, draw.resident_threads, draw.standard,
                            draw.per_row, draw.stride, draw.from_table,
                            distance, GetBitGeneratorName());
}

xla::Shape NodeShape(const std::vector<xla::Shape>& results) {
  return results.size() == 1 ? results[0]
                             : xla::ShapeUtil::MakeTupleShape(results);
}

class DrawNode : public XlaNode {
 public:
  DrawNode(torch::lazy::OpList operands, const Draw& draw, uint64_t distance,
           const std::vector<xla::Shape>& results)
      : XlaNode(DrawOpKind(), operands, NodeShape(results), results.size(),
                HashDraw(draw, distance)),
        draw_(draw),
        distance_(distance) {}

  torch::lazy::NodePtr Clone(torch::lazy::OpList operands) const override {
    return torch_xla::MakeNode<DrawNode>(operands, draw_, distance_,
                                         GetResultShapes(draw_));
  }

  XlaOpVector Lower(LoweringContext* loctx) const override {
    std::vector<xla::XlaOp> inputs;
    for (const torch::lazy::Output& operand : operands()) {
      inputs.push_back(loctx->GetOutputOp(operand));
    }
    const xla::XlaOp distance =
        xla::ConstantR0<uint64_t>(loctx->builder(), distance_);
    return ReturnOps(BuildDraw(draw_, distance, inputs), loctx);
  }

  std::string ToString() const override {
    std::stringstream text;
    text << XlaNode::ToString()
         << ", sampler=" << static_cast<int>(draw_.sampler)
         << ", distance=" << distance_;
    return text.str();
  }

 private:
  const Draw draw_;
  const uint64_t distance_;
};

}  // namespace

bool IsRuntimeStarted() {
  return runtime::GetComputationClientIfInitialized() != nullptr;
}

uint64_t GetGraphEpoch(c10::Device device) {
  return XLAGraphExecutor::Get()->GetGraphEpoch(
      bridge::AtenDeviceToXlaDevice(device));
}

c10::ScalarType GetStorageType(c10::ScalarType dtype, c10::Device device) {
  const xla::PrimitiveType type = MaybeDowncastToXlaDeviceType(
      dtype, bridge::AtenDeviceToXlaDevice(device));
  if (type == XlaTypeFromTorchType(dtype)) {
    return dtype;
  }
  return type == xla::U32 ? at::kUInt32 : TorchTypeFromXlaType(type);
}

at::Tensor Upload(const at::Tensor& host, c10::Device device) {
  return bridge::AtenFromXlaTensor(XLATensor::Create(
      TensorToXlaData(host, bridge::AtenDeviceToXlaDevice(device))));
}

std::vector<at::Tensor> TraceDraw(const Draw& draw, uint64_t distance,
                                  at::TensorList operands,
                                  c10::ScalarType dtype) {
  XLA_ASSIGN_OR_THROW(const std::vector<XLATensorPtr> tensors,
                      bridge::GetXlaTensors(operands));
  std::vector<torch::lazy::Value> values;
  for (const XLATensorPtr& tensor : tensors) {
    values.push_back(tensor->GetIrValue());
  }
  const std::vector<xla::Shape> shapes = GetResultShapes(draw);
  const torch::lazy::NodePtr node =
      torch_xla::MakeNode<DrawNode>(values, draw, distance, shapes);

  std::vector<XLATensorPtr> results;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const bool mask = i > 0 && shapes[i].element_type() == xla::PRED;
    results.push_back(XLATensor::Create(
        torch::lazy::Value(node, i), tensors[0]->GetDevice(),
        mask ? at::kBool : dtype, /*delay_eager_execution=*/true));
  }
  // One graph for all results.
  if (XLAGraphExecutor::Get()->UseEagerMode()) {
    XLAGraphExecutor::Get()->ApplyEagerSync(results);
  }
  return bridge::AtenFromXlaTensors(results);
}

}  // namespace torch_xla::rng
