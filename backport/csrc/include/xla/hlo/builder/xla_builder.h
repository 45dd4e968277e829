// The part of XLA's builder API that the series' lowerings use.
//
// The released wheel exports no C++ symbols, but lets Python build computations.
// These declarations forward to that, so the series' code compiles unchanged and
// emits the same HLO. All of it needs the GIL.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace xla {

enum PrimitiveType {
  PRED,
  S8,
  S16,
  S32,
  S64,
  U8,
  U16,
  U32,
  U64,
  F16,
  BF16,
  F32,
  F64,
  C64,
  C128,
};

using Sizes = std::vector<int64_t>;

// A Python object.
struct Handle;
using HandlePtr = std::shared_ptr<const Handle>;

class Shape {
 public:
  Shape(PrimitiveType type, Sizes dimensions);
  // An array or a tuple, as the wheel describes it.
  explicit Shape(HandlePtr handle) : handle(std::move(handle)) {}

  PrimitiveType element_type() const;
  const Sizes& dimensions() const;

  HandlePtr handle;

 private:
  mutable std::optional<Sizes> dimensions_;
};

struct XlaComputation {
  HandlePtr handle;
};

class XlaBuilder;

class XlaOp {
 public:
  XlaOp() = default;
  XlaOp(XlaBuilder* builder, HandlePtr handle) : handle(std::move(handle)), builder_(builder) {}

  XlaBuilder* builder() const { return builder_; }
  bool valid() const { return builder_ != nullptr; }

  HandlePtr handle;

 private:
  XlaBuilder* builder_ = nullptr;
};

// Errors are thrown, so the optionals that stand for StatusOr are never empty.
class XlaBuilder {
 public:
  explicit XlaBuilder(std::string name);

  std::optional<Shape> GetShape(XlaOp op) const;
  std::optional<XlaComputation> Build(XlaOp root) const;

  const std::string name;
  const HandlePtr handle;
};

struct GatherDimensionNumbers {
  void add_collapsed_slice_dims(int64_t dim) { collapsed_slice_dims.push_back(dim); }
  void add_start_index_map(int64_t dim) { start_index_map.push_back(dim); }
  void set_index_vector_dim(int64_t dim) { index_vector_dim = dim; }

  Sizes collapsed_slice_dims;
  Sizes start_index_map;
  int64_t index_vector_dim = 0;
};

// Each operand contracts one dimension, and there is no batch.
struct DotDimensionNumbers {
  void add_lhs_contracting_dimensions(int64_t dim) { lhs = dim; }
  void add_rhs_contracting_dimensions(int64_t dim) { rhs = dim; }

  int64_t lhs = 0;
  int64_t rhs = 0;
};

enum RandomAlgorithm { RNG_DEFAULT };

// An op that has no attributes, by the wheel's name for it.
XlaOp MakeOp(const char* name, const std::vector<XlaOp>& operands);

#define UNARY(function, name) \
  inline XlaOp function(XlaOp x) { return MakeOp(name, {x}); }
#define BINARY(function, name) \
  inline XlaOp function(XlaOp x, XlaOp y) { return MakeOp(name, {x, y}); }

UNARY(operator-, "Neg")
UNARY(operator~, "Not")
UNARY(Abs, "Abs")
UNARY(Ceil, "Ceil")
UNARY(Cos, "Cos")
UNARY(Exp, "Exp")
UNARY(Floor, "Floor")
UNARY(Log, "Log")
UNARY(Log1p, "Log1p")
UNARY(Sin, "Sin")
UNARY(Sqrt, "Sqrt")
UNARY(Tan, "Tan")
BINARY(operator+, "Add")
BINARY(operator-, "Sub")
BINARY(operator*, "Mul")
BINARY(operator/, "Div")
BINARY(operator%, "Rem")
BINARY(operator&, "And")
BINARY(operator|, "Or")
BINARY(operator^, "Xor")
BINARY(operator<<, "ShiftLeft")
BINARY(operator>>, "ShifRight")  // Spelled so in the wheel.
BINARY(Eq, "Eq")
BINARY(Ge, "Ge")
BINARY(Gt, "Gt")
BINARY(Le, "Le")
BINARY(Lt, "Lt")
BINARY(Max, "Max")
BINARY(Min, "Min")
BINARY(Ne, "Ne")
BINARY(Pow, "Pow")

#undef UNARY
#undef BINARY

inline XlaOp Select(XlaOp condition, XlaOp on_true, XlaOp on_false) {
  return MakeOp("Select", {condition, on_true, on_false});
}

inline XlaOp Tuple(XlaBuilder*, const std::vector<XlaOp>& elements) {
  return MakeOp("Tuple", elements);
}

template <typename T>
XlaOp ConstantR0(XlaBuilder* builder, T value);
template <>
XlaOp ConstantR0(XlaBuilder* builder, bool value);
template <>
XlaOp ConstantR0(XlaBuilder* builder, uint32_t value);
template <>
XlaOp ConstantR0(XlaBuilder* builder, float value);
template <>
XlaOp ConstantR0(XlaBuilder* builder, double value);

XlaOp Parameter(XlaBuilder* builder, int64_t number, const Shape& shape, const std::string& name);
XlaOp Iota(XlaBuilder* builder, const Shape& shape, int64_t dimension);
XlaOp ConvertElementType(XlaOp x, PrimitiveType type);
XlaOp BitcastConvertType(XlaOp x, PrimitiveType type);
XlaOp Complex(XlaOp real, XlaOp imaginary);
XlaOp BroadcastInDim(XlaOp x, const Sizes& sizes, const Sizes& dimensions);
XlaOp Reshape(XlaOp x, const Sizes& sizes);
XlaOp SliceInDim(XlaOp x, int64_t start, int64_t limit, int64_t stride, int64_t dimension);
XlaOp DynamicSlice(XlaOp x, const std::vector<XlaOp>& starts, const Sizes& sizes);
XlaOp DynamicUpdateSlice(XlaOp x, XlaOp update, const std::vector<XlaOp>& starts);
XlaOp ConcatInDim(XlaBuilder* builder, const std::vector<XlaOp>& operands, int64_t dimension);
XlaOp GetTupleElement(XlaOp tuple, int64_t index);
XlaOp Gather(XlaOp x, XlaOp indices, const GatherDimensionNumbers& numbers,
             const Sizes& slice_sizes);
XlaOp Sort(const std::vector<XlaOp>& operands, const XlaComputation& comparator, int64_t dimension,
           bool is_stable);
XlaOp Reduce(XlaOp x, XlaOp init, const XlaComputation& computation, const Sizes& dimensions);
XlaOp ReduceAll(XlaOp x, XlaOp init, const XlaComputation& computation);
// The dilations must be empty.
XlaOp ReduceWindowWithGeneralPadding(XlaOp x, XlaOp init, const XlaComputation& computation,
                                     const Sizes& window_dimensions, const Sizes& window_strides,
                                     const Sizes& base_dilations, const Sizes& window_dilations,
                                     const std::vector<std::pair<int64_t, int64_t>>& padding);
XlaOp Call(XlaBuilder* builder, const XlaComputation& computation,
           const std::vector<XlaOp>& operands);
XlaOp While(const XlaComputation& condition, const XlaComputation& body, XlaOp init);
XlaOp DotGeneral(XlaOp lhs, XlaOp rhs, const DotDimensionNumbers& numbers);
XlaOp OptimizationBarrier(XlaOp x);
XlaOp RngBitGenerator(RandomAlgorithm algorithm, XlaOp state, const Shape& shape);

}  // namespace xla
