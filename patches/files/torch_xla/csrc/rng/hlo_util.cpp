#include "torch_xla/csrc/rng/hlo_util.h"

#include <numeric>

// OpenXLA.
#include "xla/shape_util.h"

namespace torch_xla::rng {
namespace {

xla::Shape ShapeOf(xla::XlaOp x) { return x.builder()->GetShape(x).value(); }

Ops Untuple(xla::XlaOp tuple, size_t size) {
  Ops elements;
  for (size_t i = 0; i < size; ++i) {
    elements.push_back(xla::GetTupleElement(tuple, i));
  }
  return elements;
}

}  // namespace

xla::PrimitiveType TypeOf(xla::XlaOp x) { return ShapeOf(x).element_type(); }

std::vector<int64_t> SizesOf(xla::XlaOp x) {
  const xla::Shape shape = ShapeOf(x);
  return {shape.dimensions().begin(), shape.dimensions().end()};
}

xla::XlaOp U64(xla::XlaOp like, uint64_t value) {
  return xla::ConstantR0<uint64_t>(like.builder(), value);
}

xla::XlaOp Like(xla::XlaOp like, double value) {
  xla::XlaBuilder* builder = like.builder();
  switch (const xla::PrimitiveType type = TypeOf(like)) {
    case xla::F32:
      return xla::ConstantR0<float>(builder, value);
    case xla::F64:
      return xla::ConstantR0<double>(builder, value);
    default:
      return To(U64(like, static_cast<int64_t>(value)), type);
  }
}

xla::XlaOp To(xla::XlaOp x, xla::PrimitiveType type) {
  return TypeOf(x) == type ? x : xla::ConvertElementType(x, type);
}

xla::XlaOp Expand(xla::XlaOp x, const std::vector<int64_t>& sizes) {
  const std::vector<int64_t> from = SizesOf(x);
  std::vector<int64_t> dims(from.size());
  std::iota(dims.begin(), dims.end(), sizes.size() - from.size());
  return from == sizes ? x : xla::BroadcastInDim(x, sizes, dims);
}

xla::XlaOp LinearIndex(xla::XlaBuilder* builder,
                       const std::vector<int64_t>& sizes, size_t first_dim) {
  const xla::Shape shape = xla::ShapeUtil::MakeShape(xla::U64, sizes);
  if (first_dim == sizes.size()) {
    return Expand(xla::ConstantR0<uint64_t>(builder, 0), sizes);
  }
  xla::XlaOp index = xla::Iota(builder, shape, first_dim);
  for (size_t dim = first_dim + 1; dim < sizes.size(); ++dim) {
    index = index * U64(index, sizes[dim]) + xla::Iota(builder, shape, dim);
  }
  return index;
}

xla::XlaOp Lookup(xla::XlaOp table, xla::XlaOp index) {
  xla::GatherDimensionNumbers dims;
  dims.add_collapsed_slice_dims(0);
  dims.add_start_index_map(0);
  dims.set_index_vector_dim(SizesOf(index).size());
  return xla::Gather(table, To(index, xla::S64), dims, /*slice_sizes=*/{1});
}

xla::XlaComputation ScalarComputation(
    const std::vector<xla::PrimitiveType>& types,
    const std::function<xla::XlaOp(const Ops&)>& fn) {
  xla::XlaBuilder builder("rng_scalar");
  Ops parameters;
  for (const xla::PrimitiveType type : types) {
    parameters.push_back(xla::Parameter(
        &builder, parameters.size(), xla::ShapeUtil::MakeShape(type, {}), "p"));
  }
  return builder.Build(fn(parameters)).value();
}

Ops Loop(const Ops& values,
         const std::function<xla::XlaOp(const Ops&)>& unfinished,
         const std::function<Ops(const Ops&)>& step) {
  const xla::XlaOp init = xla::Tuple(values[0].builder(), values);
  const auto parameters = [&](xla::XlaBuilder& builder) {
    return Untuple(xla::Parameter(&builder, 0, ShapeOf(init), "values"),
                   values.size());
  };

  xla::XlaBuilder condition("rng_condition");
  xla::XlaOp any = unfinished(parameters(condition));
  if (!SizesOf(any).empty()) {
    any = xla::ReduceAll(
        any, xla::ConstantR0<bool>(&condition, false),
        ScalarComputation({xla::PRED, xla::PRED},
                          [](const Ops& x) { return x[0] | x[1]; }));
  }

  xla::XlaBuilder body("rng_body");
  const xla::XlaOp next = xla::Tuple(&body, step(parameters(body)));

  return Untuple(
      xla::While(condition.Build(any).value(), body.Build(next).value(), init),
      values.size());
}

xla::XlaOp KeepInLoop(xla::XlaOp x, xla::XlaOp count) {
  return x + (count >> U64(count, 63));
}

}  // namespace torch_xla::rng
