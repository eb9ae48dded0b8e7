#pragma once

/// @file
/// The matter power spectrum of particles in a periodic box.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "twiddle/device.hpp"
#include "twiddle/particles.hpp"
#include "twiddle/view.hpp"

namespace twiddle {

/// The options of a `PowerEstimator`.
struct PowerOptions {
    static constexpr std::size_t min_grid = 2;
    static constexpr std::size_t max_grid = 1024;
    static constexpr double min_tolerance = 1e-4;
    static constexpr double max_tolerance = 1e-2;

    Vector3 box{1, 1, 1};  ///< The side lengths of the periodic box.
    /// The resolution, as the number of grid cells along the box's longest side. The spectrum has
    /// `grid / 2` shells, which reach that grid's Nyquist frequency.
    std::size_t grid = 256;
    /// The largest error in a shell's power, as a fraction of the greater of that power and the
    /// power beyond the last shell. The power beyond the last shell is usually near the shot noise.
    /// Particles on a lattice have strong peaks there, so they need the smallest tolerance.
    double tolerance = 1e-2;
    CudaStream stream = nullptr;  ///< The CUDA stream for the work; see `CudaStream`.
    Checkpoint checkpoint{};

    /// Throws `ArgumentError` if a `PowerEstimator` cannot be made with these options.
    void validate() const;
};

/// A power spectrum, averaged over spherical shells of wavenumber. Entry `j - 1` of each array is
/// shell j, which holds the modes whose `|k|` is within half a fundamental of `j * fundamental`.
/// Lengths are in the unit of the positions.
struct PowerSpectrum {
    std::vector<double> k;  ///< The mean `|k|` of each shell's modes, in radians per unit length.
    /// The mean of `V |delta_k|^2` in each shell. V is the box's volume, and `delta_k` is the
    /// mass-weighted mean of `exp(-i k . x)` over the particles. The power has the unit of a
    /// volume, and includes the shot noise.
    std::vector<double> power;
    /// The number of modes in each shell, counting both k and -k.
    std::vector<std::uint64_t> modes;
    double shot_noise = 0;   ///< `V sum(m^2) / sum(m)^2`, which is `V / N` for equal masses.
    double fundamental = 0;  ///< The lowest wavenumber: 2 pi over the box's longest side.

    /// Returns the same spectrum in another unit of length. Lengths are multiplied by `factor`, so
    /// 1000 converts from Mpc to kpc.
    [[nodiscard]] PowerSpectrum rescaled(double factor) const;
};

/// Measures the power spectra of any number of sets of particles, by a non-uniform FFT. Particles
/// count as points, and positions outside the box wrap around it.
///
///     tw::PowerEstimator estimator{device, {.box = {100, 100, 100}, .grid = 64}};
///     const tw::PowerSpectrum spectrum = estimator.measure(particles);
///
/// The estimator holds 8 to 14 times `grid^3` bytes on the device. Only one thread may use it at a
/// time. Every `measure` returns when the work is done, and throws `ArgumentError` if the shapes
/// disagree, a number is not finite, a mass is negative, or there is no mass at all.
class PowerEstimator {
public:
    /// Throws `ArgumentError` for an invalid option, and `MemoryError` if the grid does not fit.
    PowerEstimator(const Device& device, const PowerOptions& options);
    PowerEstimator(const PowerEstimator&) = delete;
    PowerEstimator& operator=(const PowerEstimator&) = delete;
    PowerEstimator(PowerEstimator&& other) noexcept;
    PowerEstimator& operator=(PowerEstimator&& other) noexcept;
    ~PowerEstimator();

    /// Returns the spectrum of particles in host memory, from their positions and masses only. If
    /// `masses` is empty, all particles have the same mass.
    [[nodiscard]] PowerSpectrum measure(const Particles& particles);
    /// Returns the spectrum of n x 3 positions and, optionally, n masses that are already on the
    /// device.
    [[nodiscard]] PowerSpectrum measure(const View<const float>& positions,
                                        const View<const float>& masses = {});
    /// Returns the spectrum of positions and masses on the device, given as doubles.
    [[nodiscard]] PowerSpectrum measure(const View<const double>& positions,
                                        const View<const double>& masses = {});

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
