// The vector loops over a bundle, which is as many short rows as a vector has lanes, side by side.
//
// Vector n of a bundle holds the nth number of every row. So a complex value is a vector of real
// parts and then one of imaginary parts, as in a work area, and nothing done to a bundle needs a
// shuffle or leaves a lane idle, whatever the rows' length.
#pragma once

#include <array>
#include <complex>
#include <cstddef>

#include "fft/cpu/kernels.hpp"

namespace twiddle::cpu {

inline constexpr std::size_t most_lanes = 16;

/// The row of each lane. If there are too few rows, lanes may share one.
template <class Real>
using LaneRows = std::array<Real*, most_lanes>;

template <class Real>
struct BundleSource {
    const Real* numbers;
    Gain<Real> gain;
};

template <class Real>
struct BundleKernels {
    std::size_t lanes;
    /// Each moves `count` numbers of every row.
    void (*pack)(const LaneRows<const Real>& rows, std::size_t count, Real* bundle);
    /// It also multiplies each number by its weight.
    void (*pack_weighted)(const LaneRows<const Real>& rows, std::size_t count, const Real* weights,
                          Real* bundle);
    void (*unpack)(const Real* bundle, std::size_t count, const LaneRows<Real>& rows);
    ByRadix<GatherKernel<Real, BundleSource<Real>>> gather;
    /// Copies `count` complex values.
    void (*copy)(const BundleSource<Real>& source, std::size_t count, Real* out);
    /// From the transform of `half` pairs of real samples to twice their half + 1 bins.
    void (*untangle)(const BundleSource<Real>& source, const std::complex<Real>* twiddles,
                     Real* out, std::size_t half);
    /// From the conjugates of those bins to twice the conjugate of that transform.
    void (*tangle)(const BundleSource<Real>& source, const std::complex<Real>* twiddles, Real* out,
                   std::size_t half);
};

/// The kernels for the widest vectors of this machine.
template <class Real>
const BundleKernels<Real>& bundle_kernels();
template <>
const BundleKernels<float>& bundle_kernels();
template <>
const BundleKernels<double>& bundle_kernels();

}  // namespace twiddle::cpu
