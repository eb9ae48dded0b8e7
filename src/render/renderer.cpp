#include <algorithm>
#include <numeric>

#include "core/allocation.hpp"
#include "core/exclusive.hpp"
#include "render/image.hpp"
#include "render/rasterizer.hpp"
#include "twiddle/render.hpp"

namespace twiddle {
namespace {

using detail::concat;

/// A hybrid image's grids are made to this, whatever the tolerance of spectra. In a halo it leaves
/// 99% of the pixels within 2e-4; 1e-3 would leave them within 8e-4.
constexpr double hybrid_tolerance = 3e-4;

Shape spectrum_shape(const Camera& camera) {
    return {camera.rows, camera.columns / 2 + 1};
}

std::size_t checked_count(const Particles& particles, const RenderOptions& options) {
    options.validate();
    particles.validate();
    if (!options.share.any(particles.size() != 0)) {
        throw ArgumentError("there are no particles to render");
    }
    return std::max<std::size_t>(particles.size(), 1);  // An engine has room for at least one.
}

void check_for_slice(const Camera& camera) {
    camera.validate();
    if (camera.depth) {
        throw ArgumentError("a slice has no thickness; leave out `depth`");
    }
}

}  // namespace

void RenderOptions::validate() const {
    share.validate();
    if (std::isnan(tolerance) || tolerance < min_tolerance || tolerance > max_tolerance) {
        throw ArgumentError(concat("the tolerance must be from 1e-5 to 1e-2, not ", tolerance));
    }
}

struct Renderer::State {
    static constexpr const char* name = "Renderer";

    State(const Device& where, const Particles& particles, const RenderOptions& options)
        : device(where),
          workspace(where, options, checked_count(particles, options)),
          scene(particles, options.kernel, workspace),
          for_spectra(options.kernel,
                      options.method == RenderMethod::direct ? std::nullopt
                                                             : std::optional{options.tolerance},
                      workspace),
          for_hybrid(options.method == RenderMethod::hybrid
                         ? std::make_unique<render::Transformer>(options.kernel, hybrid_tolerance,
                                                                 workspace)
                         : nullptr),
          rasterizer(options.kernel, options.method == RenderMethod::hybrid, scene,
                     for_hybrid ? *for_hybrid : for_spectra, workspace),
          closer(*workspace.queue()) {}

    /// The address of an output, which must have this shape.
    double* claim(const detail::Region& region, const Shape& shape) const {
        if (region.shape != shape) {
            throw ArgumentError(concat("the output is ", to_string(region.shape),
                                       ", but this camera needs ", to_string(shape)));
        }
        detail::check_device(region, workspace.backend());
        return reinterpret_cast<double*>(
            detail::acquire(region, workspace.queue(), detail::Access::write));
    }

    /// Fills a host array with what `make(address)` queues on the device.
    template <class T, class Make>
    std::vector<T> fetch(const Shape& shape, const Make& make) {
        if (!device.is_gpu()) {
            std::vector<T> host(shape.size());
            make(reinterpret_cast<double*>(host.data()));
            return host;
        }
        T* const result = workspace.buffer<T>(render::Workspace::result, shape.size());
        make(reinterpret_cast<double*>(result));
        std::vector<T> host(shape.size());
        workspace.queue()->copy(host.data(), result, host.size() * sizeof(T));
        workspace.queue()->wait();
        return host;
    }

    static Image to_image(const Camera& camera, std::vector<double> pixels) {
        Image image{camera.rows, camera.columns, std::move(pixels)};
        image.noise = render::noise_of(image.pixels);
        image.mass_in_view =
            std::reduce(image.pixels.begin(), image.pixels.end()) * camera.pixel() * camera.pixel();
        if (!std::isfinite(image.mass_in_view)) {
            throw ArgumentError("the density overflows; use other units of mass or length");
        }
        return image;
    }

    Image image(const Camera& camera) {
        camera.validate();
        return to_image(camera, fetch<double>({camera.rows, camera.columns}, [&](double* pixels) {
                            rasterizer.rasterize(camera, pixels);
                        }));
    }

    WeightedImage weighted(const Camera& camera, Weight weight, bool is_slice) {
        const render::Values values = scene.values(weight, camera);
        const std::size_t size = camera.rows * camera.columns;
        std::vector<double> both = fetch<double>({2, size}, [&](double* pixels) {
            rasterizer.rasterize_weighted(camera, is_slice, values.fractions, pixels + size,
                                          pixels);
        });
        Image density = to_image(camera, {both.data() + size, both.data() + 2 * size});
        density.noise = 0;
        both.resize(size);
        return {std::move(density), std::move(both), values.lowest, values.highest};
    }

    void spectrum(const Camera& camera, double* bins) {
        const render::SortedSplats sorted =
            scene.sort({camera, static_cast<int>(camera.columns), static_cast<int>(camera.rows),
                        render::Edges::spectrum, for_spectra.scheme()});
        const render::HalfSpectrum spectrum =
            for_spectra.transform(sorted, sorted.plan.layers.front());
        workspace.engine().for_each(spectrum.height, spectrum.pitch(),
                                    render::ScaleSpectrum{spectrum, scene.mass_unit(),
                                                          render::beam_deviation(camera), bins});
    }

    std::atomic_flag busy;
    Device device;
    render::Workspace workspace;
    render::Scene scene;
    render::Transformer for_spectra;
    std::unique_ptr<render::Transformer> for_hybrid;  // null for the other methods
    render::Rasterizer rasterizer;
    detail::QueueCloser closer;
};

Renderer::Renderer(const Device& device, const Particles& particles, const RenderOptions& options)
    : state_(std::make_unique<State>(device, particles, options)) {}

Renderer::Renderer(Renderer&& other) noexcept = default;
Renderer& Renderer::operator=(Renderer&& other) noexcept = default;
Renderer::~Renderer() = default;

Image Renderer::image(const Camera& camera) {
    return detail::Exclusive{state_}->image(camera);
}

void Renderer::image(const Camera& camera, const View<double>& pixels) {
    const detail::Exclusive state{state_};
    camera.validate();
    state->rasterizer.rasterize(camera,
                                state->claim(pixels.region(), {camera.rows, camera.columns}));
}

WeightedImage Renderer::weighted(const Camera& camera) {
    return weighted(camera, Weight::values);
}

WeightedImage Renderer::weighted(const Camera& camera, Weight weight) {
    const detail::Exclusive state{state_};
    camera.validate();
    WeightedImage images = state->weighted(camera, weight, false);
    // Quadrature keeps a small particle's mass only to 1e-3, so the mass in view is the method's.
    images.density.mass_in_view = state->image(camera).mass_in_view;
    constexpr double next_to_nothing = 1e-6;
    const double blurred_area = std::pow(camera.pixel() + 2 * camera.beam, 2);
    images.min_density = next_to_nothing * state->scene.faintest_column(blurred_area);
    return images;
}

Image Renderer::slice(const Camera& camera) {
    const detail::Exclusive state{state_};
    check_for_slice(camera);
    return State::to_image(
        camera, state->fetch<double>({camera.rows, camera.columns}, [&](double* pixels) {
            state->rasterizer.rasterize_weighted(camera, true, nullptr, pixels, nullptr);
        }));
}

WeightedImage Renderer::weighted_slice(const Camera& camera, Weight weight) {
    const detail::Exclusive state{state_};
    check_for_slice(camera);
    return state->weighted(camera, weight, true);
}

std::vector<std::complex<double>> Renderer::spectrum(const Camera& camera) {
    const detail::Exclusive state{state_};
    camera.validate();
    return state->fetch<std::complex<double>>(spectrum_shape(camera),
                                              [&](double* bins) { state->spectrum(camera, bins); });
}

void Renderer::spectrum(const Camera& camera, const View<std::complex<double>>& bins) {
    const detail::Exclusive state{state_};
    camera.validate();
    state->spectrum(camera, state->claim(bins.region(), spectrum_shape(camera)));
}

}  // namespace twiddle
