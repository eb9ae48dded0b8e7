#include <functional>

#include "arrays.hpp"

namespace twiddle::python {
namespace {

/// A plan of any type, in one direction.
struct AnyFft {
    std::function<void(const InArray&, const OutArray&)> run;
};

template <class Plan, class Sample>
AnyFft make_fft(const Device& device, const FftOptions& options, bool inverse) {
    using Bin = typename Plan::Complex;
    return {[=, plan = std::make_shared<Plan>(device, options)](const InArray& in,
                                                                const OutArray& out) {
        if (inverse) {
            const auto bins = input<Bin>(device, in);
            output<Sample>(device, out,
                           [&](const View<Sample>& samples) { plan->inverse(bins, samples); });
        } else {
            const auto samples = input<Sample>(device, in);
            output<Bin>(device, out, [&](const View<Bin>& bins) { plan->forward(samples, bins); });
        }
    }};
}

template <class Real>
AnyFft make_fft_of(const Device& device, const FftOptions& options, bool is_real, bool inverse) {
    return is_real ? make_fft<RealFft<Real>, Real>(device, options, inverse)
                   : make_fft<Fft<Real>, std::complex<Real>>(device, options, inverse);
}

}  // namespace

void bind_fft(nb::module_& module) {
    nb::enum_<Norm>(module, "Norm")
        .value("backward", Norm::backward)
        .value("ortho", Norm::ortho)
        .value("forward", Norm::forward);
    nb::class_<AnyFft>(module, "Fft")
        .def("__init__",
             [](AnyFft* self, const Device& device, const std::vector<std::size_t>& shape,
                Norm norm, bool is_real, bool is_double, bool inverse) {
                 const nb::gil_scoped_release release;
                 new (self) AnyFft{(is_double ? make_fft_of<double>
                                              : make_fft_of<float>)(device, {Shape{shape}, norm},
                                                                    is_real, inverse)};
             })
        .def(
            "run",
            [](const AnyFft& self, const InArray& in, const OutArray& out) { self.run(in, out); },
            WithoutGil{});
}

}  // namespace twiddle::python
