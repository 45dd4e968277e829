#include "torch_xla/csrc/rng/python/bindings.h"

#include <memory>
#include <optional>
#include <tuple>
#include <variant>
#include <vector>

// PyTorch.
#include <ATen/core/functional.h>
#include <c10/core/impl/VirtualGuardImpl.h>

// PyTorch/XLA.
#include "torch_xla/csrc/rng/backend.h"
#include "torch_xla/csrc/rng/operators/rows.h"
#include "torch_xla/csrc/rng/operators/settings.h"
#include "torch_xla/csrc/rng/operators/trace.h"
#include "torch_xla/csrc/rng/python/torch_patches.h"
#include "torch_xla/csrc/rng/state/capture.h"
#include "torch_xla/csrc/rng/state/default_generators.h"
#include "torch_xla/csrc/rng/state/generators.h"

namespace torch_xla::rng {
namespace {

namespace py = pybind11;

// Whatever traces or uploads must not hold the GIL while it waits for a lock.
using NoGil = py::call_guard<py::gil_scoped_release>;

using Generators = std::vector<std::optional<at::Generator>>;

template <auto MakeDistribution, typename... Args>
at::Tensor Rows(const std::variant<at::Tensor, Generators>& source,
                const std::vector<int64_t>& sizes, c10::ScalarType dtype,
                c10::Device device, Args... args) {
  const Output output(sizes, dtype, device);
  const Distribution distribution =
      MakeDistribution(output.storage_type, args...);
  const auto* generators = std::get_if<Generators>(&source);
  return SampleRows(distribution, output,
                    generators ? ReserveRows(output, *generators)
                               : std::get<at::Tensor>(source));
}

auto AsTuple(const Capture::Place& place) {
  return std::tuple(place.stream, place.seed, place.offset);
}

void InitCaptureBindings(py::module_ m) {
  py::class_<Capture, std::shared_ptr<Capture>>(m, "Capture")
      .def(py::init(&Capture::Begin))
      .def("end", &Capture::End)
      .def("bind",
           [](Capture& capture, const at::Generator& generator,
              const at::Tensor& state) {
             capture.Bind(GetStream(generator), state);
           })
      .def("place_of",
           [](Capture& capture, const at::Generator& generator) {
             return AsTuple(capture.PlaceOf(StreamOf(generator)->state()));
           })
      .def("uses",
           [](Capture& capture) {
             py::list uses;
             for (const Capture::Use& use : capture.uses()) {
               const at::Generator generator =
                   use.generator.defined() ? use.generator
                                           : MakeGenerator(-1, use.stream);
               uses.append(py::make_tuple(generator, use.stream->id, use.state,
                                          AsTuple(use.end)));
             }
             return uses;
           })
      .def("draws", [](Capture& capture) {
        return c10::fmap(capture.draws(), AsTuple);
      });
  m.def("capture_id", [] {
    const Capture* capture = Capture::Current();
    return capture ? capture->id : 0;
  });
  m.def("stream_id", [](const at::Generator& generator) {
    return GetStream(generator)->id;
  });
  m.def("trace_states", TraceStates, NoGil());
  m.def("upload_state", UploadState, NoGil());
}

}  // namespace

void InitPythonBindings(pybind11::module_ m) {
  m.def("extend_generator_constructor", ExtendGeneratorConstructor);
  m.def("check_out_first", CheckOutFirst);
  m.def("functionalize_rrelu_out", FunctionalizeRreluOut);
  m.def("use_native_dropout", UseNativeDropout);

  m.def("is_runtime_started", IsRuntimeStarted, NoGil());
  m.def("current_device", CurrentDeviceIndex, NoGil());
  m.def("set_device", [](c10::DeviceIndex index) {
    c10::impl::VirtualGuardImpl(at::kXLA).setDevice({at::kXLA, index});
  });
  m.def("default_generator", DefaultGenerator);
  m.def("seed_default_generators", SeedDefaultGenerators);
  py::class_<DefaultGeneratorsState>(m, "DefaultGeneratorsState")
      .def(py::init<>())
      .def("restore", [](const DefaultGeneratorsState& state,
                         std::optional<c10::DeviceIndex> index) {
        index ? state.Restore(*index) : state.Restore();
      });

  m.def("get_resident_threads", GetResidentThreads);
  m.def("set_resident_threads", SetResidentThreads);

  m.def(
      "reserve_rows",
      [](const Generators& generators, const std::vector<int64_t>& sizes,
         c10::ScalarType dtype, c10::Device device) {
        return ReserveRows(Output(sizes, dtype, device), generators);
      },
      NoGil());
  m.def(
      "row_state_columns",
      [](const std::vector<int64_t>& sizes, c10::ScalarType dtype,
         c10::Device device) {
        return GetStateColumns(Output(sizes, dtype, device));
      },
      NoGil());
  m.def("uniform_rows", Rows<Uniform, double, double>, NoGil());
  m.def("normal_rows", Rows<Normal, double, double>, NoGil());
  m.def("exponential_rows", Rows<Exponential, double>, NoGil());

  InitCaptureBindings(m);
}

}  // namespace torch_xla::rng
