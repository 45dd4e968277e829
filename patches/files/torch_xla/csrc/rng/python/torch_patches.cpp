#include "torch_xla/csrc/rng/python/torch_patches.h"

#include <memory>
#include <optional>
#include <utility>

// PyTorch.
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/dropout_native.h>
#include <ATen/ops/native_dropout.h>
#include <ATen/ops/rrelu_with_noise.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/Generator.h>
#include <torch/csrc/jit/frontend/function_schema_parser.h>
#include <torch/csrc/utils/python_arg_parser.h>
#include <torch/library.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/backend.h"
#include "torch_xla/csrc/rng/operators/distributions.h"
#include "torch_xla/csrc/rng/state/generators.h"

namespace torch_xla::rng {
namespace {

using torch::jit::Stack;

newfunc torch_generator_new = nullptr;

PyObject* GeneratorNew(PyTypeObject* type, PyObject* args, PyObject* kwargs) {
  HANDLE_TH_ERRORS
  static torch::PythonArgParser parser({"Generator(Device device=None)"});
  torch::ParsedArgs<1> parsed;
  const at::Device device =
      parser.parse(args, kwargs, parsed).deviceWithDefault(0, at::kCPU);
  if (!device.is_xla()) {
    return torch_generator_new(type, args, kwargs);
  }
  at::Generator generator = NewGenerator(device.index());
  PyObject* self = type->tp_alloc(type, 0);
  if (self != nullptr) {
    reinterpret_cast<THPGenerator*>(self)->cdata = std::move(generator);
  }
  return self;
  END_HANDLE_TH_ERRORS
}

// Replaces a kernel for good, without the warning that PyTorch would give.
void Replace(c10::DispatchKey key, const std::string& name,
             torch::CppFunction kernel) {
  struct : c10::WarningHandler {
    void process(const c10::Warning&) override {}
  } ignore;
  c10::WarningUtils::WarningHandlerGuard guard(&ignore);
  (new torch::Library(torch::Library::IMPL, "aten", key, __FILE__, __LINE__))
      ->impl(name.c_str(), std::move(kernel));
}

// Checks or changes the arguments of a call, which are the last on `stack`.
// Returns true if it has made the call itself.
using Amendment = bool (*)(const c10::OperatorHandle& op, Stack& stack);

class AmendedKernel : public c10::OperatorKernel {
 public:
  AmendedKernel(Amendment amendment, BoxedKernel original)
      : amendment_(amendment), original_(std::move(original)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                  Stack* stack) {
    if (!amendment_(op, *stack)) {
      original_(op, keys, stack);
    }
  }

 private:
  const Amendment amendment_;
  const BoxedKernel original_;
};

void Amend(c10::DispatchKey key, const std::string& name, Amendment amendment) {
  const c10::OperatorHandle op =
      c10::Dispatcher::singleton()
          .findSchema(torch::jit::parseName("aten::" + name))
          .value();
  Replace(key, name,
          torch::CppFunction::makeFromBoxedFunctor(
              std::make_unique<AmendedKernel>(amendment, GetKernel(op, key))));
}

c10::IValue* Arguments(const c10::OperatorHandle& op, Stack& stack) {
  return &*(stack.end() - op.schema().arguments().size());
}

// The first tensor among the arguments that is on XLA, if any.
const at::Tensor* FindXlaTensor(const c10::OperatorHandle& op, Stack& stack) {
  for (const c10::IValue& arg :
       torch::jit::last(stack, op.schema().arguments().size())) {
    if (arg.isTensor() && arg.toTensor().is_xla()) {
      return &arg.toTensor();
    }
  }
  return nullptr;
}

enum class OutType { kOfInput, kLong, kReal, kNormal };

template <OutType kType>
bool CheckOut(const c10::OperatorHandle& op, Stack& stack) {
  const at::Tensor* on_xla = FindXlaTensor(op, stack);
  if (on_xla == nullptr) {
    return false;
  }
  const std::vector<c10::Argument>& schema = op.schema().arguments();
  c10::IValue* const args = Arguments(op, stack);
  const char* const name = op.schema().name().c_str();
  size_t first_out = schema.size();
  while (schema[first_out - 1].is_out()) {
    const at::Tensor& out = args[--first_out].toTensor();
    TORCH_CHECK(out.device() == on_xla->device(), name,
                " expected an out tensor on ", on_xla->device(),
                ", but got one on ", out.device());
  }

  const c10::ScalarType dtype = args[first_out].toTensor().scalar_type();
  if (kType == OutType::kReal) {
    CheckReal(name, dtype);
  } else if (kType == OutType::kNormal) {
    // ATen draws in the type of `out`.
    CheckFloating(name, c10::toRealValueType(dtype));
    c10::IValue& first = args[args[0].isTensor() ? 0 : 1];
    if (c10::canCast(first.toTensor().scalar_type(), dtype)) {
      first = first.toTensor().to(dtype);
    }
  } else {
    const c10::ScalarType expected =
        kType == OutType::kLong ? at::kLong : args[0].toTensor().scalar_type();
    TORCH_CHECK(dtype == expected, name, " expected an out tensor of dtype ",
                expected, ", but got ", dtype);
  }
  return false;
}

bool RreluOut(const c10::OperatorHandle& op, Stack& stack) {
  if (FindXlaTensor(op, stack) == nullptr) {
    return false;
  }
  at::Tensor self, noise, out;
  at::Scalar lower, upper;
  bool training;
  std::optional<at::Generator> generator;
  torch::jit::pop(stack, self, noise, lower, upper, training, generator, out);
  const at::Tensor result =
      at::rrelu_with_noise(self, noise, lower, upper, training, generator);
  at::native::resize_output(out, result.sizes());
  torch::jit::push(stack, out.copy_(result));
  return true;
}

void AmendOutKernels(c10::DispatchKey key) {
  for (const char* name :
       {"_fused_dropout.out", "_sample_dirichlet.out", "_standard_gamma.out",
        "bernoulli.float_out", "bernoulli.Tensor_out", "binomial.out",
        "cauchy.out", "exponential.out", "geometric.out", "log_normal.out",
        "native_dropout.out", "normal.out", "poisson.out", "random.from_out",
        "random.out", "random.to_out", "rrelu_with_noise.out", "uniform.out"}) {
    Amend(key, name, CheckOut<OutType::kOfInput>);
  }
  for (const char* name : {"normal.float_Tensor_out", "normal.Tensor_float_out",
                           "normal.Tensor_Tensor_out"}) {
    Amend(key, name, CheckOut<OutType::kNormal>);
  }
  Amend(key, "bernoulli.out", CheckOut<OutType::kReal>);
  Amend(key, "multinomial.out", CheckOut<OutType::kLong>);
}

at::Tensor CallDropout(const at::Tensor& input, double p, bool train) {
  if (input.is_xla() && input.is_floating_point() && train && 0 < p && p < 1 &&
      input.sym_numel() > 0) {
    return std::get<0>(at::native_dropout(input, p, train));
  }
  return at::native::dropout(input, p, train);
}

}  // namespace

void ExtendGeneratorConstructor() {
  auto* type = reinterpret_cast<PyTypeObject*>(THPGeneratorClass);
  torch_generator_new = std::exchange(type->tp_new, GeneratorNew);
}

void CheckOutFirst() {
  // Functionalization can be disabled.
  AmendOutKernels(c10::DispatchKey::Functionalize);
  AmendOutKernels(c10::DispatchKey::XLA);
}

void FunctionalizeRreluOut() {
  Amend(c10::DispatchKey::Functionalize, "rrelu_with_noise.out", RreluOut);
}

void UseNativeDropout() {
  // Dropout is decomposed at the first of these keys that is active.
  for (const c10::DispatchKey key :
       {c10::DispatchKey::AutogradXLA, c10::DispatchKey::Functionalize,
        c10::DispatchKey::XLA}) {
    Replace(key, "dropout", torch::CppFunction(TORCH_FN(CallDropout)));
  }
}

}  // namespace torch_xla::rng
