// Column densities of particles, by the projection-slice theorem, and their slices.
#pragma once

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

enum class RenderMethod : std::uint8_t {
    /// A pixel is the mean over its area, and does not ring. Its spectrum is that of `fourier`.
    hybrid,
    /// The spectrum to within the tolerance. A pixel is a sample of its inverse, which rings about
    /// particles that are smaller than a few pixels.
    fourier,
    /// Like `fourier`, but by direct summation, to 1e-5. The cost is particles x pixels.
    direct,
};

struct RenderOptions {
    static constexpr double min_tolerance = 1e-5;
    static constexpr double max_tolerance = 1e-2;

    Kernel kernel = Kernel::cubic;
    RenderMethod method = RenderMethod::hybrid;
    double tolerance = 1e-4;  ///< the largest relative L2 error of a spectrum
    CudaStream stream = nullptr;
    Checkpoint checkpoint{};
    /// Set it if the particles are divided among processes; a process may have none. All processes
    /// then use the same grids, so the merged result equals a single process's, to rounding.
    Share share{};

    /// Throws ArgumentError if no Renderer can be made with these options.
    void validate() const;
};

/// The quantity of a weighted mean.
enum class Weight : std::uint8_t {
    values,  ///< the particles' own
    /// From their velocities, less the camera's. It is positive away from the viewer.
    line_of_sight_velocity,
};

struct Image {
    std::size_t rows = 0;
    std::size_t columns = 0;
    std::vector<double> pixels;  ///< by row, from the bottom up
    double mass_in_view = 0;     ///< for a slice, the mass per unit of depth
    /// The magnitude of the most negative pixel. A column density this small is numerical noise.
    double noise = 0;
};

/// The two images of which a weighted mean is the quotient.
struct WeightedImage {
    Image density;
    std::vector<double> weighted;  ///< in an internal unit, the same in all processes
    double lowest = 0;             ///< of the particles' values
    double highest = 0;
    /// A millionth of the column density of the faintest particle. It is zero for a slice.
    double least_density = 0;

    /// The mean in each pixel, which is NaN unless the density is over `least_density`. For values
    /// of one sign it is within 1% of a direct sum, even if they span eight decades.
    [[nodiscard]] Image mean() const;
};

// These add the same view of other particles. They throw ArgumentError if the sizes differ.
void merge(Image& image, const Image& other);
void merge(WeightedImage& image, const WeightedImage& other);
void merge(std::vector<std::complex<double>>& spectrum,
           const std::vector<std::complex<double>>& other);

/// Holds particles on a device, and draws any number of views of them.
///
/// It serves one thread at a time. Its work areas grow to suit the largest view so far.
class Renderer {
public:
    Renderer(const Device& device, const Particles& particles, const RenderOptions& options = {});
    Renderer(const Renderer&) = delete;
    Renderer& operator=(const Renderer&) = delete;
    Renderer(Renderer&& other) noexcept;
    Renderer& operator=(Renderer&& other) noexcept;
    ~Renderer();

    /// The column density: mass per unit area.
    [[nodiscard]] Image image(const Camera& camera);
    /// Writes the image to rows x columns on the device. On a GPU the call is asynchronous.
    void image(const Camera& camera, const View<double>& pixels);

    /// Its `mean()` is the mass-weighted mean of the particles' values. It is summed in real space
    /// whatever the method, so its time grows with the area that the particles cover. Throws
    /// ArgumentError if the particles have no values, or no velocities if it needs those.
    [[nodiscard]] WeightedImage weighted(const Camera& camera);
    [[nodiscard]] WeightedImage weighted(const Camera& camera, Weight weight);

    /// The density, as mass per unit volume, on the plane through the camera's centre that faces
    /// the viewer. A pixel is the sum of the kernels at its centre, so a particle that is smaller
    /// than a pixel may be missed. Throws ArgumentError if the camera has a depth.
    [[nodiscard]] Image slice(const Camera& camera);
    /// Its `mean()` is the mean on that plane, with each particle weighted by its density there.
    [[nodiscard]] WeightedImage weighted_slice(const Camera& camera,
                                               Weight weight = Weight::values);

    /// The sum of mass x kernel_transform(|f| radius) x exp(-2 pi i f . (position - centre)) over
    /// all particles in the slab, at f = (kx / width, ky / height). It has the layout of
    /// numpy.fft.rfft2: rows x (columns / 2 + 1).
    [[nodiscard]] std::vector<std::complex<double>> spectrum(const Camera& camera);
    void spectrum(const Camera& camera, const View<std::complex<double>>& bins);

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// The bins of `Renderer::spectrum` at `indices`, by direct summation in double precision.
std::vector<std::complex<double>> exact_bins(const Particles& particles, Kernel kernel,
                                             const Camera& camera,
                                             std::span<const std::size_t> indices,
                                             unsigned threads = 0);

}  // namespace twiddle
