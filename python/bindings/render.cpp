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

    nb::object weighted_mean(const Camera& camera) {
        return to_numpy_as<double>(
            interrupt_.run([&] { return renderer_.weighted(camera).mean().pixels; }),
            {camera.rows, camera.columns});
    }

private:
    Interrupt interrupt_;
    Renderer renderer_;
    Device device_;
};

void make_camera(Camera* self, const Vector3& center, double width, std::size_t columns,
                 std::size_t rows, char axis, const Vector3& degrees, std::optional<double> depth,
                 const std::optional<Vector3>& box, double beam) {
    new (self) Camera{center, width, columns, rows, Rotation::along(axis).turned(degrees),
                      depth,  box,   beam};
    self->validate();
}

}  // namespace

void bind_render(nb::module_& module) {
    nb::enum_<RenderMethod>(module, "RenderMethod")
        .value("hybrid", RenderMethod::hybrid)
        .value("fourier", RenderMethod::fourier)
        .value("direct", RenderMethod::direct);
    nb::class_<Camera>(module, "Camera")
        .def("__init__", make_camera, "center"_a, "width"_a, "columns"_a, "rows"_a, "axis"_a,
             "degrees"_a, "depth"_a.none(), "box"_a.none(), "beam"_a);
    nb::class_<Particles>(module, "Particles")
        .def("__init__",
             [](Particles* self, const InArray& positions, const InArray& masses,
                const InArray& radii, const InArray& values) {
                 Particles particles{copy_of<Vector3>(positions), copy_of<double>(masses),
                                     copy_of<double>(radii), copy_of<double>(values)};
                 particles.validate();
                 new (self) Particles{std::move(particles)};
             })
        .def(
            "suggest_center",
            [](const Particles& self, const std::optional<Vector3>& box) {
                return suggest_center(self, box);
            },
            "box"_a.none(), WithoutGil{})
        .def(
            "suggest_width",
            [](const Particles& self, const Camera& camera) { return suggest_width(self, camera); },
            WithoutGil{});
    nb::class_<InterruptibleRenderer>(module, "Renderer")
        .def(nb::init<const Device&, const Particles&, std::string_view, RenderMethod, double>())
        .def("image", &InterruptibleRenderer::fill<double>)
        .def("spectrum", &InterruptibleRenderer::fill<std::complex<double>>)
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
    module.def("make_halo", [](std::size_t count, std::uint64_t seed) {
        Particles halo = make_halo(count, seed);
        return nb::make_tuple(to_numpy_as<double>(std::move(halo.positions), {count, 3}),
                              to_numpy(std::move(halo.masses)), to_numpy(std::move(halo.radii)));
    });
}

}  // namespace twiddle::python
