#include "xla/hlo/builder/xla_builder.h"

#include <ATen/EmptyTensor.h>
#include <c10/util/bit_cast.h>

#include <algorithm>
#include <array>

#include "native_calls.h"

namespace py = pybind11;
using namespace pybind11::literals;
using xla_philox::Wheel;

namespace {

struct TypeInfo {
  const char* name;
  c10::ScalarType dtype;
};

// In the order of xla::PrimitiveType.
constexpr std::array<TypeInfo, 15> kTypes = {{
    {"pred", c10::kBool},
    {"s8", c10::kChar},
    {"s16", c10::kShort},
    {"s32", c10::kInt},
    {"s64", c10::kLong},
    {"u8", c10::kByte},
    {"u16", c10::kUInt16},
    {"u32", c10::kUInt32},
    {"u64", c10::kUInt64},
    {"f16", c10::kHalf},
    {"bf16", c10::kBFloat16},
    {"f32", c10::kFloat},
    {"f64", c10::kDouble},
    {"c64", c10::kComplexFloat},
    {"c128", c10::kComplexDouble},
}};

template <typename Key, typename Field>
xla::PrimitiveType FindType(const Key& key, Field TypeInfo::*field) {
  const auto it = std::find_if(kTypes.begin(), kTypes.end(),
                               [&](const TypeInfo& type) { return key == type.*field; });
  TORCH_CHECK_NOT_IMPLEMENTED(it != kTypes.end(), "No random operator supports ", key);
  return static_cast<xla::PrimitiveType>(it - kTypes.begin());
}

}  // namespace

xla::PrimitiveType xla_philox::XlaType(c10::ScalarType dtype) {
  return FindType(dtype, &TypeInfo::dtype);
}

c10::ScalarType xla_philox::TorchType(const std::string& name) {
  return kTypes[FindType(name, &TypeInfo::name)].dtype;
}

namespace xla {
namespace {

template <typename T>
py::tuple AsTuple(const std::vector<T>& values) {
  return py::tuple(py::cast(values));
}

py::list Handles(const std::vector<XlaOp>& ops) {
  py::list handles;
  for (const XlaOp& op : ops) {
    handles.append(op.handle->object);
  }
  return handles;
}

XlaOp Create(XlaBuilder* builder, const char* name, const std::vector<XlaOp>& operands,
             const py::dict& attributes) {
  return {builder,
          Hold(Wheel("create_op")(builder->handle->object, name, Handles(operands), attributes))};
}

XlaOp Create(const char* name, const std::vector<XlaOp>& operands, const py::dict& attributes) {
  return Create(operands[0].builder(), name, operands, attributes);
}

Shape ShapeOf(XlaOp x) { return *x.builder()->GetShape(x); }

PrimitiveType TypeOf(XlaOp x) { return ShapeOf(x).element_type(); }

// An op that the wheel's builder lacks, as a call that XLA inlines.
XlaOp CallSingleOp(const char* opcode, const std::vector<XlaOp>& operands, py::handle result_shape,
                   const py::dict& fields) {
  py::list shapes;
  for (const XlaOp& operand : operands) {
    shapes.append(ShapeOf(operand).handle->object);
  }
  const py::object computation = Wheel("single_op")(opcode, shapes, result_shape, fields);
  return Create("Call", operands, py::dict("computation"_a = computation));
}

// The wheel narrows a literal as it would a tensor, as XLA_USE_BF16 and the like say.
template <typename T>
XlaOp Literal(XlaBuilder* builder, T value) {
  at::Tensor tensor = at::detail::empty_cpu({}, c10::CppTypeToScalarType<T>::value);
  *static_cast<T*>(tensor.mutable_data_ptr()) = value;
  return Create(builder, "Constant", {}, py::dict("value"_a = tensor));
}

}  // namespace

Shape::Shape(PrimitiveType type, Sizes dimensions)
    : handle(Hold(py::dict("type"_a = kTypes[type].name, "sizes"_a = AsTuple(dimensions)))) {}

PrimitiveType Shape::element_type() const {
  return FindType(handle->object["type"].cast<std::string>(), &TypeInfo::name);
}

const Sizes& Shape::dimensions() const {
  if (!dimensions_) {
    dimensions_ = handle->object["sizes"].cast<Sizes>();
  }
  return *dimensions_;
}

XlaBuilder::XlaBuilder(std::string name)
    : name(name), handle(Hold(Wheel("create_builder")(name))) {}

std::optional<Shape> XlaBuilder::GetShape(XlaOp op) const {
  return Shape(Hold(Wheel("op_shape")(op.handle->object)));
}

std::optional<XlaComputation> XlaBuilder::Build(XlaOp root) const {
  return XlaComputation{Hold(Wheel("build")(name, root.handle->object))};
}

XlaOp MakeOp(const char* name, const std::vector<XlaOp>& operands) {
  return Create(name, operands, py::dict());
}

template <>
XlaOp ConstantR0(XlaBuilder* builder, bool value) {
  return Literal(builder, value);
}

template <>
XlaOp ConstantR0(XlaBuilder* builder, uint32_t value) {
  return Literal(builder, value);
}

template <>
XlaOp ConstantR0(XlaBuilder* builder, float value) {
  const XlaOp literal = Literal(builder, value);
  return TypeOf(literal) == F32
             ? literal
             : BitcastConvertType(Literal(builder, c10::bit_cast<uint32_t>(value)), F32);
}

template <>
XlaOp ConstantR0(XlaBuilder* builder, double value) {
  const XlaOp literal = Literal(builder, value);
  if (TypeOf(literal) == F64) {
    return literal;
  }
  const uint64_t bits = c10::bit_cast<uint64_t>(value);
  const auto word = [&](uint32_t x) { return ConvertElementType(Literal(builder, x), U64); };
  return BitcastConvertType(word(bits) | (word(bits >> 32) << word(32)), F64);
}

XlaOp Parameter(XlaBuilder* builder, int64_t number, const Shape& shape, const std::string&) {
  return {builder, Hold(Wheel("parameter")(builder->handle->object, number, shape.handle->object))};
}

XlaOp Iota(XlaBuilder* builder, const Shape& shape, int64_t dimension) {
  return Create(builder, "Iota", {},
                py::dict("shape"_a = shape.handle->object, "iota_dimension"_a = dimension));
}

XlaOp ConvertElementType(XlaOp x, PrimitiveType type) {
  return Create("Convert", {x}, py::dict("to_type"_a = kTypes[type].name));
}

XlaOp BitcastConvertType(XlaOp x, PrimitiveType type) {
  return Create("BitcastConvert", {x}, py::dict("to_type"_a = kTypes[type].name));
}

XlaOp Complex(XlaOp real, XlaOp imaginary) {
  // The wheel has no such op. For finite parts this is exact.
  const PrimitiveType type = TypeOf(real) == F64 ? C128 : C64;
  const XlaOp i = Literal(real.builder(), c10::complex<float>(0, 1));
  return ConvertElementType(real, type) +
         ConvertElementType(imaginary, type) * ConvertElementType(i, type);
}

XlaOp BroadcastInDim(XlaOp x, const Sizes& sizes, const Sizes& dimensions) {
  return Create("BroadcastInDim", {x},
                py::dict("sizes"_a = AsTuple(sizes), "dimensions"_a = AsTuple(dimensions)));
}

XlaOp Reshape(XlaOp x, const Sizes& sizes) {
  return Create("Reshape", {x}, py::dict("sizes"_a = AsTuple(sizes)));
}

XlaOp SliceInDim(XlaOp x, int64_t start, int64_t limit, int64_t stride, int64_t dimension) {
  return Create("SliceInDim", {x},
                py::dict("start_index"_a = start, "limit_index"_a = limit, "stride"_a = stride,
                         "dimno"_a = dimension));
}

XlaOp DynamicSlice(XlaOp x, const std::vector<XlaOp>& starts, const Sizes& sizes) {
  return Create(
      "DynamicSlice", {x},
      py::dict("start_indices"_a = py::tuple(Handles(starts)), "slice_sizes"_a = AsTuple(sizes)));
}

XlaOp DynamicUpdateSlice(XlaOp x, XlaOp update, const std::vector<XlaOp>& starts) {
  return Create("DynamicUpdateSlice", {x, update},
                py::dict("start_indices"_a = py::tuple(Handles(starts))));
}

XlaOp ConcatInDim(XlaBuilder*, const std::vector<XlaOp>& operands, int64_t dimension) {
  return Create("ConcatInDim", operands, py::dict("dimension"_a = dimension));
}

XlaOp GetTupleElement(XlaOp tuple, int64_t index) {
  return Create("GetTupleElement", {tuple}, py::dict("index"_a = index));
}

XlaOp Gather(XlaOp x, XlaOp indices, const GatherDimensionNumbers& numbers,
             const Sizes& slice_sizes) {
  return Create("Gather", {x, indices},
                py::dict("collapsed_slice_dims"_a = AsTuple(numbers.collapsed_slice_dims),
                         "start_index_map"_a = AsTuple(numbers.start_index_map),
                         "index_vector_dim"_a = numbers.index_vector_dim,
                         "slice_sizes"_a = AsTuple(slice_sizes)));
}

XlaOp Sort(const std::vector<XlaOp>& operands, const XlaComputation& comparator, int64_t dimension,
           bool is_stable) {
  return Create("Sort", operands,
                py::dict("comparator"_a = comparator.handle->object, "dimension"_a = dimension,
                         "is_stable"_a = is_stable));
}

XlaOp Reduce(XlaOp x, XlaOp init, const XlaComputation& computation, const Sizes& dimensions) {
  return Create(
      "Reduce", {x, init},
      py::dict("computation"_a = computation.handle->object, "dimensions"_a = AsTuple(dimensions)));
}

XlaOp ReduceAll(XlaOp x, XlaOp init, const XlaComputation& computation) {
  return Create("ReduceAll", {x, init}, py::dict("computation"_a = computation.handle->object));
}

XlaOp ReduceWindowWithGeneralPadding(XlaOp x, XlaOp init, const XlaComputation& computation,
                                     const Sizes& window_dimensions, const Sizes& window_strides,
                                     const Sizes& base_dilations, const Sizes& window_dilations,
                                     const std::vector<std::pair<int64_t, int64_t>>& padding) {
  TORCH_INTERNAL_ASSERT(base_dilations.empty() && window_dilations.empty());
  // The wheel takes only named paddings. XLA folds this one into the window.
  py::list config;
  for (const auto& [low, high] : padding) {
    config.append(py::make_tuple(low, high, 0));
  }
  const XlaOp padded = Create("Pad", {x, init}, py::dict("config"_a = py::tuple(config)));
  return Create("ReduceWindow", {padded, init},
                py::dict("computation"_a = computation.handle->object,
                         "window_dimensions"_a = AsTuple(window_dimensions),
                         "window_strides"_a = AsTuple(window_strides), "padding"_a = "valid"));
}

XlaOp Call(XlaBuilder*, const XlaComputation& computation, const std::vector<XlaOp>& operands) {
  return Create("Call", operands, py::dict("computation"_a = computation.handle->object));
}

XlaOp While(const XlaComputation& condition, const XlaComputation& body, XlaOp init) {
  return Create("While", {init},
                py::dict("condition_computation"_a = condition.handle->object,
                         "body_computation"_a = body.handle->object));
}

XlaOp DotGeneral(XlaOp lhs, XlaOp rhs, const DotDimensionNumbers& numbers) {
  Sizes sizes = ShapeOf(lhs).dimensions(), right = ShapeOf(rhs).dimensions();
  sizes.erase(sizes.begin() + numbers.lhs);
  right.erase(right.begin() + numbers.rhs);
  sizes.insert(sizes.end(), right.begin(), right.end());
  const py::dict dimensions("lhs_contracting"_a = Sizes{numbers.lhs},
                            "rhs_contracting"_a = Sizes{numbers.rhs});
  return CallSingleOp("dot", {lhs, rhs}, Shape(TypeOf(lhs), sizes).handle->object,
                      py::dict("dot_dimensions"_a = dimensions));
}

XlaOp OptimizationBarrier(XlaOp x) {
  return CallSingleOp("opt-barrier", {x}, ShapeOf(x).handle->object, py::dict());
}

XlaOp RngBitGenerator(RandomAlgorithm algorithm, XlaOp state, const Shape& shape) {
  return CallSingleOp("rng-bit-generator", {state},
                      py::make_tuple(ShapeOf(state).handle->object, shape.handle->object),
                      py::dict("rng_algorithm"_a = static_cast<int>(algorithm)));
}

}  // namespace xla
