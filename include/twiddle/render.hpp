#pragma once

/// @file
/// Renders particles as images: column densities by the projection-slice theorem, weighted means,
/// and slices.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "twiddle/camera.hpp"
#include "twiddle/device.hpp"
#include "twiddle/particles.hpp"
#include "twiddle/view.hpp"

namespace twiddle {

/// How a `Renderer` computes images and spectra.
enum class RenderMethod : std::uint8_t {
    /// Each pixel is the mean over its area, so the image does not ring. `Renderer::spectrum` gives
    /// the same result as with `fourier`.
    hybrid,
    /// Computes the spectrum to within the tolerance, and samples its inverse transform at each
    /// pixel. The image rings around particles that are smaller than a few pixels.
    fourier,
    /// Like `fourier`, but sums the spectrum directly, to an error of 1e-5. The cost is particles x
    /// pixels.
    direct,
};

/// The options of a `Renderer`.
struct RenderOptions {
    static constexpr double min_tolerance = 1e-5;
    static constexpr double max_tolerance = 1e-2;

    Kernel kernel = Kernel::cubic;
    RenderMethod method = RenderMethod::hybrid;
    double tolerance = 1e-4;      ///< The largest relative L2 error of a spectrum.
    CudaStream stream = nullptr;  ///< The CUDA stream for the work; see `CudaStream`.
    Checkpoint checkpoint{};
    /// Set this if the particles are divided among processes, some of which may have no particles.
    /// All processes then use the same grids, so the merged result equals that of a single process,
    /// to rounding.
    Share share{};

    /// Throws `ArgumentError` if a `Renderer` cannot be made with these options.
    void validate() const;
};

/// The quantity that a weighted image averages.
enum class Weight : std::uint8_t {
    values,  ///< The quantity in `Particles::values`.
    /// The particles' velocity along the line of sight, relative to the camera's velocity. It is
    /// positive away from the viewer.
    line_of_sight_velocity,
};

/// A rendered image, in host memory.
struct Image {
    std::size_t rows = 0;
    std::size_t columns = 0;
    std::vector<double> pixels;  ///< Row-major, rows x columns, from the bottom row up.
    double mass_in_view = 0;  ///< The mass in the image or, for a slice, the mass per unit depth.
    /// The magnitude of the most negative pixel. A column density this small is numerical noise.
    double noise = 0;
};

/// The numerator and the denominator of a mass-weighted mean. They are kept apart so that the
/// images of several processes can be merged.
struct WeightedImage {
    Image density;  ///< The denominator: the density itself.
    /// The numerator, in an internal unit that is the same in all processes.
    std::vector<double> weighted;
    double lowest = 0;   ///< The lowest of the particles' values.
    double highest = 0;  ///< The highest of the particles' values.
    /// The density at or below which a pixel has no mean. It is a millionth of the column density
    /// of the faintest particle, or zero for a slice.
    double min_density = 0;

    /// Returns the mean in each pixel, or NaN where the density is not above `min_density`. For
    /// values of one sign, the mean is within 1% of a direct sum, even if they span eight decades.
    [[nodiscard]] Image mean() const;
};

/// Adds an image of other particles, made with the same camera. Throws `ArgumentError` if the sizes
/// differ.
void merge(Image& image, const Image& other);
/// Adds another process's weighted image, made with the same camera. Throws `ArgumentError` if the
/// sizes or the ranges of values differ.
void merge(WeightedImage& image, const WeightedImage& other);
/// Adds a `Renderer::spectrum` of other particles, made with the same camera. Throws
/// `ArgumentError` if the sizes differ.
void merge(std::vector<std::complex<double>>& spectrum,
           const std::vector<std::complex<double>>& other);

/// Holds particles on a device, and draws any number of views of them.
///
///     tw::Renderer renderer{device, tw::make_halo(100000)};
///     const tw::Image image = renderer.image({.width = 48, .columns = 256, .rows = 256});
///
/// Each call throws `ArgumentError` for an invalid camera. The renderer's working memory grows to
/// suit the largest view so far. Only one thread may use a renderer at a time, and overlapping
/// calls throw `StateError`.
class Renderer {
public:
    /// Copies the particles to the device. Throws `ArgumentError` for an invalid option or
    /// particle, or if there are no particles.
    Renderer(const Device& device, const Particles& particles, const RenderOptions& options = {});
    Renderer(const Renderer&) = delete;
    Renderer& operator=(const Renderer&) = delete;
    Renderer(Renderer&& other) noexcept;
    Renderer& operator=(Renderer&& other) noexcept;
    ~Renderer();

    /// Returns the column density, which is mass per unit area.
    [[nodiscard]] Image image(const Camera& camera);
    /// Writes the column density to a view on the device. On a GPU the call returns before the work
    /// is done. Throws `ArgumentError` unless the view's shape is rows x columns.
    void image(const Camera& camera, const View<double>& pixels);

    /// Returns the images whose `WeightedImage::mean` is the mass-weighted mean of the particles'
    /// values along the line of sight. They are summed in real space whatever the method, so the
    /// time grows with the area that the particles cover. Throws `ArgumentError` if the particles
    /// have no values.
    [[nodiscard]] WeightedImage weighted(const Camera& camera);
    /// Returns the weighted images of the chosen quantity. Throws `ArgumentError` if the particles
    /// lack the values or the velocities that it needs.
    [[nodiscard]] WeightedImage weighted(const Camera& camera, Weight weight);

    /// Returns the density, as mass per unit volume, on the plane through the camera's centre that
    /// faces the viewer. A pixel is the sum of the kernels at its centre, so a particle that is
    /// smaller than a pixel may be missed. Throws `ArgumentError` if the camera has a depth.
    [[nodiscard]] Image slice(const Camera& camera);
    /// Returns the images whose `WeightedImage::mean` is the mean on the plane of `slice`, with
    /// each particle weighted by its density there. Throws as `slice` and `weighted` do.
    [[nodiscard]] WeightedImage weighted_slice(const Camera& camera,
                                               Weight weight = Weight::values);

    /// Returns the 2-D Fourier transform of the column density. It has the layout of
    /// `numpy.fft.rfft2`: rows x (columns / 2 + 1). The bin at `f = (kx / width, ky / height)` is
    /// the sum of `mass * kernel_transform(|f| * radius) * exp(-2 pi i f . (position - center))`
    /// over all particles within the camera's depth, times the transform of any beam.
    [[nodiscard]] std::vector<std::complex<double>> spectrum(const Camera& camera);
    /// Writes the spectrum to a view on the device. Throws `ArgumentError` unless the view's shape
    /// is rows x (columns / 2 + 1).
    void spectrum(const Camera& camera, const View<std::complex<double>>& bins);

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Returns chosen bins of `Renderer::spectrum`, by direct summation in double precision on the CPU.
/// `indices` are row-major positions in the spectrum, and zero `threads` uses every core. Throws
/// `ArgumentError` for an index outside the spectrum, or for invalid particles or an invalid
/// camera.
std::vector<std::complex<double>> exact_bins(const Particles& particles, Kernel kernel,
                                             const Camera& camera,
                                             std::span<const std::size_t> indices,
                                             unsigned threads = 0);

}  // namespace twiddle
