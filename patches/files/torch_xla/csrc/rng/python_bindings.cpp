#include "torch_xla/csrc/rng/python_bindings.h"

#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

// PyTorch.
#include <ATen/Context.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/Generator.h>
#include <torch/csrc/utils/python_arg_parser.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/backend.h"
#include "torch_xla/csrc/rng/capture.h"
#include "torch_xla/csrc/rng/generators.h"
#include "torch_xla/csrc/rng/layout.h"
#include "torch_xla/csrc/rng/trace.h"

namespace torch_xla::rng {
namespace {

namespace py = pybind11;

// Whatever traces or uploads must not hold the GIL while it waits for a lock.
using NoGil = py::call_guard<py::gil_scoped_release>;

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

// torch.Generator asks the hooks of a device for a generator, and before
// PyTorch 2.10 there can be none for XLA. A subclass would not do: pickling and
// isinstance() checks need the type itself.
void ExtendGeneratorConstructor() {
#if __has_include(<ATen/detail/XLAHooksInterface.h>)
  if (at::hasXLA()) {
    return;
  }
#endif
  auto* type = reinterpret_cast<PyTypeObject*>(THPGeneratorClass);
  if (torch_generator_new == nullptr) {
    torch_generator_new = std::exchange(type->tp_new, GeneratorNew);
  }
}

template <auto MakeDistribution, typename... Args>
at::Tensor Rows(const at::Tensor& like,
                const std::vector<std::optional<at::Generator>>& generators,
                Args... args) {
  const Output output(like);
  return SampleRows(MakeDistribution(output.storage_type, args...), output,
                    generators);
}

}  // namespace

void InitPythonBindings(py::module_ m) {
  ExtendGeneratorConstructor();

  m.def("is_runtime_started", IsRuntimeStarted, NoGil());
  m.def("current_device", CurrentDeviceIndex, NoGil());
  m.def("set_device", [](c10::DeviceIndex index) {
    c10::impl::VirtualGuardImpl(at::kXLA).setDevice({at::kXLA, index});
  });
  m.def("default_generator", DefaultGenerator);
  m.def("seed_default_generators", SeedDefaultGenerators);
  py::class_<DefaultGeneratorsState>(m, "DefaultGeneratorsState")
      .def(py::init<>())
      .def("was_seeded", &DefaultGeneratorsState::WasSeeded)
      .def("restore", &DefaultGeneratorsState::Restore);

  m.def("get_resident_threads", GetResidentThreads);
  m.def("set_resident_threads", SetResidentThreads);

  m.def("uniform_rows", Rows<Uniform, double, double>, NoGil());
  m.def("normal_rows", Rows<Normal, double, double>, NoGil());
  m.def("exponential_rows", Rows<Exponential, double>, NoGil());

  py::class_<Capture, std::shared_ptr<Capture>>(m, "Capture")
      .def(py::init(&Capture::Begin))
      .def("bind", &Capture::Bind)
      .def("end", [](Capture& capture) {
        std::vector<std::tuple<at::Generator, at::Tensor, uint64_t>> uses;
        for (const Capture::Use& use : capture.End()) {
          uses.emplace_back(use.generator, use.state, use.increment);
        }
        return uses;
      });
  m.def("is_capturing",
        [](c10::Device device) { return Capture::Current(device) != nullptr; });
  m.def("trace_states", TraceStates, NoGil());
  m.def("upload_state", UploadState, NoGil());
}

}  // namespace torch_xla::rng
