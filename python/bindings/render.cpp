#include <nanobind/stl/array.h>

#include "arrays.hpp"
#include "interrupt.hpp"

namespace twiddle::python {
namespace {

using namespace nb::literals;

template <class T>
std::vector<T> copy_of(const InArray& array) {
    const std::span numbers = span_of<const double>(array);
    const auto* const first = reinterpret_cast<const T*>(numbers.data());
    const std::span elements{first, numbers.size_bytes() / sizeof(T)};
    return {elements.begin(), elements.end()};
}

class InterruptibleRenderer {
public:
    InterruptibleRenderer(const Device& device, const Particles& particles, std::string_view kernel,
                          RenderMethod method, double tolerance)
        : renderer_(interrupt_.run([&] {
              return Renderer{
                  device, particles, {parse_kernel(kernel), method, tolerance, nullptr, [this] {
                                          interrupt_.check();
                                      }}};
          })),
          device_(device) {}

    template <class T>
    void fill(const Camera& camera, const OutArray& array) {
        interrupt_.run([&] {
            output<T>(device_, array, [&](const View<T>& view) {
                if constexpr (std::is_same_v<T, double>) {
                    renderer_.image(camera, view);
                } else {
                    renderer_.spectrum(camera, view);
                }
            });
        });
    }

    nb::object weighted_mean(const Camera& camera, Weight weight, bool is_slice) {
        return to_numpy_as<double>(interrupt_.run([&] {
            const WeightedImage images = is_slice ? renderer_.weighted_slice(camera, weight)
                                                  : renderer_.weighted(camera, weight);
            return images.mean().pixels;
        }),
                                   {camera.rows, camera.columns});
    }

    nb::object slice(const Camera& camera) {
        return to_numpy_as<double>(interrupt_.run([&] { return renderer_.slice(camera).pixels; }),
                                   {camera.rows, camera.columns});
    }

private:
    Interrupt interrupt_;
    Renderer renderer_;
    Device device_;
};

nb::tuple measure_power(const Device& device, const Vector3& box, std::size_t grid,
                        double tolerance, double length_scale, const InArray& positions,
                        const std::optional<InArray>& masses) {
    Interrupt interrupt;
    PowerSpectrum spectrum = interrupt.run([&] {
        PowerEstimator estimator{device,
                                 {box, grid, tolerance, nullptr, [&] { interrupt.check(); }}};
        const auto measure = [&]<class Real>(Real /*zero*/) {
            return estimator.measure(input<Real>(device, positions),
                                     masses ? input<Real>(device, *masses) : View<const Real>{});
        };
        return (positions.itemsize() == sizeof(float) ? measure(0.0F) : measure(0.0))
            .rescaled(length_scale);
    });
    return nb::make_tuple(to_numpy(std::move(spectrum.k)), to_numpy(std::move(spectrum.power)),
                          to_numpy_as<std::int64_t>(std::move(spectrum.modes), {grid / 2}),
                          spectrum.shot_noise);
}

void bind_camera(nb::module_& module) {
    nb::class_<Rotation>(module, "Rotation")
        .def_static("along", &Rotation::along)
        .def_static("face_on", &Rotation::face_on)
        .def_static("edge_on", &Rotation::edge_on)
        .def("turned", &Rotation::turned);
    nb::class_<Camera>(module, "Camera")
        .def(nb::init<Vector3, double, std::size_t, std::size_t, Rotation, std::optional<double>,
                      std::optional<Vector3>, double>(),
             "center"_a, "width"_a, "columns"_a, "rows"_a, "rotation"_a, "depth"_a.none(),
             "box"_a.none(), "beam"_a)
        .def_rw("center", &Camera::center)
        .def_rw("width", &Camera::width)
        .def_rw("rotation", &Camera::rotation)
        .def_rw("beam", &Camera::beam)
        .def_rw("velocity", &Camera::velocity)
        .def_ro("rows", &Camera::rows)
        .def_ro("columns", &Camera::columns)
        .def("center_on_plane", &Camera::center_on_plane)
        .def("validate", &Camera::validate)
        .def("axis", [](const Camera& self, bool is_up, double scale) {
            const ImageAxis axis{self, is_up, scale};
            return nb::make_tuple(axis.name, axis.middle - axis.half, axis.middle + axis.half);
        });
}

void bind_particles(nb::module_& module) {
    using Box = std::optional<Vector3>;
    nb::class_<Particles>(module, "Particles")
        .def("__init__",
             [](Particles* self, const InArray& positions, const InArray& masses,
                const InArray& radii, const InArray& values, const InArray& velocities) {
                 Particles particles{copy_of<Vector3>(positions), copy_of<double>(masses),
                                     copy_of<double>(radii), copy_of<double>(values),
                                     copy_of<Vector3>(velocities)};
                 particles.validate();
                 new (self) Particles{std::move(particles)};
             })
        .def(
            "suggest_center",
            [](const Particles& self, const Box& box) { return suggest_center(self, box); },
            "box"_a.none(), WithoutGil{})
        .def(
            "center_of_mass",
            [](const Particles& self, const Box& box) { return center_of_mass(self, box); },
            "box"_a.none(), WithoutGil{})
        .def(
            "densest_point",
            [](const Particles& self, const Box& box) { return densest_point(self, {.box = box}); },
            "box"_a.none(), WithoutGil{})
        .def(
            "suggest_width",
            [](const Particles& self, const Camera& camera) { return suggest_width(self, camera); },
            WithoutGil{})
        .def(
            "motion_in_view",
            [](const Particles& self, const Camera& camera) {
                const Motion motion = motion_in_view(self, camera);
                return std::array{motion.velocity, motion.angular_momentum};
            },
            WithoutGil{});
}

}  // namespace

void bind_render(nb::module_& module) {
    nb::enum_<RenderMethod>(module, "RenderMethod")
        .value("hybrid", RenderMethod::hybrid)
        .value("fourier", RenderMethod::fourier)
        .value("direct", RenderMethod::direct);
    nb::enum_<Weight>(module, "Weight")
        .value("values", Weight::values)
        .value("vlos", Weight::line_of_sight_velocity);
    bind_camera(module);
    bind_particles(module);
    nb::class_<InterruptibleRenderer>(module, "Renderer")
        .def(nb::init<const Device&, const Particles&, std::string_view, RenderMethod, double>())
        .def("image", &InterruptibleRenderer::fill<double>)
        .def("spectrum", &InterruptibleRenderer::fill<std::complex<double>>)
        .def("slice", &InterruptibleRenderer::slice)
        .def("weighted_mean", &InterruptibleRenderer::weighted_mean);
    module.def(
        "neighbor_radii",
        [](const InArray& positions, std::size_t neighbors, const std::optional<Vector3>& box) {
            Interrupt interrupt;
            return to_numpy(interrupt.run([&] {
                return neighbor_radii(copy_of<Vector3>(positions),
                                      {neighbors, box, 0, [&] { interrupt.check(); }});
            }));
        },
        "positions"_a, "neighbors"_a, "box"_a.none());
    module.def("power_spectrum", measure_power, "device"_a, "box"_a, "grid"_a, "tolerance"_a,
               "length_scale"_a, "positions"_a, "masses"_a = nb::none());
    module.def("colors_of", [](std::string_view name) {
        const std::span colors = colors_of(parse_color_map(name));
        return std::vector(colors.begin(), colors.end());
    });
    module.def("make_halo", [](std::size_t count, std::uint64_t seed) {
        Particles halo = make_halo(count, seed);
        return nb::make_tuple(to_numpy_as<double>(std::move(halo.positions), {count, 3}),
                              to_numpy(std::move(halo.masses)), to_numpy(std::move(halo.radii)));
    });
}

}  // namespace twiddle::python
