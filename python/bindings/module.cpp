// twiddle._core: the C++ API much as it is. The Python package wraps it with keywords and defaults.
#include <nanobind/stl/filesystem.h>

#include <regex>

#include "arrays.hpp"
#include "pickling.hpp"
#include "twiddle/cuda_libraries.hpp"

namespace twiddle::python {
namespace {

/// The library's messages name its own options, and Python has other keywords for two of them.
std::string with_keywords(const std::string& message) {
    static const std::regex own_name{R"(`(?:sample_(rate)|(fft)_size)\b)"};
    return std::regex_replace(message, own_name, "`$1$2");
}

template <class Fault>
void translate(const std::exception_ptr& thrown, void* type) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Fault& fault) {
        PyErr_SetString(static_cast<PyObject*>(type), with_keywords(fault.what()).c_str());
    }
}

/// Each is a twiddle.Error, and also what Python programs catch for such a fault.
void bind_errors(nb::module_& module) {
    const nb::exception<Error> error{module, "Error"};
    const auto bases = [&](PyObject* usual) { return nb::make_tuple(error, nb::handle{usual}); };
    const nb::exception<ArgumentError> argument{module, "ArgumentError", bases(PyExc_ValueError)};
    const nb::exception<StateError> state{module, "StateError", bases(PyExc_RuntimeError)};
    const nb::exception<DeviceError> device{module, "DeviceError", bases(PyExc_RuntimeError)};
    const nb::exception<MemoryError> memory{module, "OutOfMemoryError", bases(PyExc_MemoryError)};
    const nb::exception<FileError> file{module, "FileError", bases(PyExc_OSError)};
    error.attr("__doc__") = "The base of every error that Twiddle defines.";
    argument.attr("__doc__") = "A wrong option, shape or value. It is also a ValueError.";
    state.attr("__doc__") =
        "An object was used out of turn, or was asked for something that it did not measure. It is "
        "also a RuntimeError.";
    device.attr("__doc__") =
        "A device is missing, or failed while it worked. It is also a RuntimeError.";
    memory.attr("__doc__") =
        "A device has no room for an allocation, but stays usable. It is also a MemoryError.";
    file.attr("__doc__") = "A file cannot be read, understood or written. It is also an OSError.";
    nb::register_exception_translator(translate<ArgumentError>, argument.ptr());
    nb::register_exception_translator(translate<FileError>, file.ptr());
    module.def("with_keywords", &with_keywords);
}

void bind_devices(nb::module_& module) {
    picklable(
        nb::class_<DeviceInfo>(module, "DeviceInfo", "A CPU or a GPU that Twiddle can run on."),
        [](auto& self) {
            return std::tie(self.id, self.name, self.architecture, self.memory, self.processors);
        })
        .def_ro("id", &DeviceInfo::id, "The name to pass as `device`.")
        .def_ro("name", &DeviceInfo::name, "The maker's name for the device.")
        .def_ro("architecture", &DeviceInfo::architecture,
                "The instruction set, such as AVX2 or sm_90.")
        .def_ro("memory", &DeviceInfo::memory, "The device's memory, in bytes.")
        .def_ro("processors", &DeviceInfo::processors,
                "The number of CPU threads, or of GPU multiprocessors.")
        .def("__repr__",
             [](const DeviceInfo& info) { return "<" + info.id + ": " + info.name + ">"; });
    nb::class_<Device>(module, "Device")
        .def_static("parse", &Device::parse, WithoutGil{})
        .def_prop_ro("info", &Device::info)
        .def_prop_ro("is_gpu", &Device::is_gpu)
        .def("abandon", [](nb::handle self) { self.inc_ref(); });
    module.def(
        "devices", [] { return list_devices().devices; }, WithoutGil{},
        "The CPU, and then each usable GPU.");
    module.def("unusable_gpu", &unusable_gpu, WithoutGil{});
    module.def("add_cuda_library_folder", &add_cuda_library_folder);
}

}  // namespace
}  // namespace twiddle::python

NB_MODULE(_core,
          module) {  // NOLINT(readability-identifier-naming,performance-unnecessary-value-param)
    using namespace twiddle::python;
    // Plans in the cache may outlive the interpreter's last collection.
    nb::set_leak_warnings(false);
    module.attr("version") = TWIDDLE_VERSION;
    for (const auto bind :
         {bind_errors, bind_devices, bind_fft, bind_spectrum, bind_units, bind_files, bind_channels,
          bind_modem, bind_packets, bind_wifi, bind_render, bind_jobs, bind_pipeline,
          bind_pipeline_plan, bind_dsp, bind_extraction}) {
        bind(module);
    }
}
