// The matter power spectrum of particles in a periodic box.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "twiddle/device.hpp"
#include "twiddle/particles.hpp"
#include "twiddle/view.hpp"

namespace twiddle {

struct PowerOptions {
    static constexpr std::size_t min_grid = 2;
    static constexpr std::size_t max_grid = 1024;
    static constexpr double min_tolerance = 1e-4;
    static constexpr double max_tolerance = 1e-2;

    Vector3 box{1, 1, 1};  ///< the side lengths of the periodic box
    /// The shells reach the Nyquist frequency of a grid with this many cells along the box's
    /// longest side, so there are grid / 2 of them.
    std::size_t grid = 256;
    /// The largest error of a shell's power, as a fraction of that power or, if it is higher, of
    /// the power beyond the last shell. That is usually near the shot noise. But particles on a
    /// lattice have strong peaks there, and need the smallest tolerance.
    double tolerance = 1e-2;
    CudaStream stream = nullptr;
    Checkpoint checkpoint{};

    /// Throws ArgumentError if no PowerEstimator can be made with these options.
    void validate() const;
};

/// Entry j - 1 is shell j, which holds the modes whose |k| is within half a fundamental of j
/// fundamentals. Lengths are in the unit of the positions.
struct PowerSpectrum {
    std::vector<double> k;  ///< the mean |k| of the shell's modes, in radians per unit length
    /// The mean of V |delta_k|^2, where V is the box's volume and delta_k is the mass-weighted mean
    /// of exp(-i k . x) over the particles. It is a volume, and it includes the shot noise.
    std::vector<double> power;
    std::vector<std::uint64_t> modes;  ///< counting both k and -k
    double shot_noise = 0;             ///< V sum(m^2) / sum(m)^2, which is V / N for equal masses
    double fundamental = 0;            ///< 2 pi over the box's longest side

    /// The same spectrum in another unit of length, of which `factor` make the present unit.
    [[nodiscard]] PowerSpectrum rescaled(double factor) const;
};

/// Measures the power spectra of any number of sets of particles, by a non-uniform FFT.
///
/// Particles count as points, and positions outside the box wrap around it. The estimator holds
/// 8 to 14 times grid^3 bytes on the device, and serves one thread at a time. Every `measure`
/// returns when it is done. It throws ArgumentError if the shapes disagree, a number is not finite,
/// a mass is negative, or there is no mass at all.
class PowerEstimator {
public:
    /// Throws ArgumentError for bad options, and MemoryError if the grid does not fit.
    PowerEstimator(const Device& device, const PowerOptions& options);
    PowerEstimator(const PowerEstimator&) = delete;
    PowerEstimator& operator=(const PowerEstimator&) = delete;
    PowerEstimator(PowerEstimator&& other) noexcept;
    PowerEstimator& operator=(PowerEstimator&& other) noexcept;
    ~PowerEstimator();

    /// Uses only the positions and the masses. With no masses, all particles weigh the same.
    [[nodiscard]] PowerSpectrum measure(const Particles& particles);
    /// The same for n x 3 positions and n masses that are already on the device.
    [[nodiscard]] PowerSpectrum measure(const View<const float>& positions,
                                        const View<const float>& masses = {});
    [[nodiscard]] PowerSpectrum measure(const View<const double>& positions,
                                        const View<const double>& masses = {});

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
