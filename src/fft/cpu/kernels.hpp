// The vector loops of the CPU FFT, as the plans see them. Plans are ordinary code, compiled once;
// these loops are compiled for each instruction set.
//
// A work area holds complex vectors, each as `lanes` real parts and then `lanes` imaginary parts.
// Every pass takes a range, so that threads can share one long transform.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>

namespace twiddle::cpu {

inline constexpr std::size_t max_radix = 16;

/// Kernels by radix. Entries for radices that a pass does not have are null.
template <class Kernel>
using ByRadix = std::array<Kernel, max_radix + 1>;

/// The first pass. Group g transforms the source's vectors g, g + groups, ... and writes them to
/// the work area from vector `places[g]` on. Vectors start `step` elements apart in the source.
struct Gather {
    std::size_t groups;
    const std::uint32_t* places;
    std::size_t step;
    std::size_t ahead;  ///< elements from each load to what it should bring into the cache
};
template <class Real, class Source>
using GatherKernel = void (*)(const Gather& pass, const Source& source, Real* work,
                              std::size_t first, std::size_t last);

/// A later pass, in place. In each of `blocks` it joins transforms of `span` vectors into one.
template <class Real>
struct Combine {
    std::size_t span;
    std::size_t blocks;
    const std::complex<Real>* twiddles;
};
template <class Real>
using CombineKernel = void (*)(const Combine<Real>& pass, Real* work, std::size_t first,
                               std::size_t last);

/// The pass across the lanes, which joins their transforms of `length` into one. It goes in tiles
/// of `lanes` bins, the last of which may overlap the one before.
template <class Real>
struct Finish {
    std::size_t length;
    const Real* twiddles;
};
template <class Real, class Sink>
using FinishKernel = void (*)(const Finish<Real>& pass, const Real* work, const Sink& sink,
                              std::size_t first, std::size_t last);

/// A factor for each part of a complex number. An inverse transform is a forward one between two
/// conjugations, so this is how both direction and normalisation reach the passes.
template <class Real>
struct Gain {
    Real re = 1;
    Real im = 1;
};

template <class Real>
struct ArraySource {
    const std::complex<Real>* data;
    Gain<Real> gain;
};

template <class Real>
struct ArraySink {
    std::complex<Real>* data;
    Gain<Real> gain;
};

template <class Real>
struct Kernels {
    using Value = std::complex<Real>;

    std::size_t lanes;
    ByRadix<GatherKernel<Real, ArraySource<Real>>> gather;
    ByRadix<CombineKernel<Real>> combine;
    ByRadix<FinishKernel<Real, ArraySink<Real>>> finish;
    /// Writes `count` vectors of the work area, `step` elements apart.
    void (*scatter)(const Real* work, std::size_t count, const ArraySink<Real>& sink,
                    std::size_t step);
    /// sink[i] = source[i] * factors[i]
    void (*multiply)(const ArraySource<Real>& source, const Value* factors,
                     const ArraySink<Real>& sink, std::size_t count);
    /// Runs `untangle` on the elements k and half - k, for k from 1 to half / 2.
    void (*untangle)(const ArraySource<Real>& source, const Value* twiddles,
                     const ArraySink<Real>& sink, std::size_t half);
};

enum class Width : std::uint8_t {
    narrow,  ///< at most 256 bits, which suits short and odd lengths
    wide,    ///< the machine's widest; it has only the finishing pass that fills every lane
};

/// The kernels for the best instruction set of this machine.
template <class Real>
const Kernels<Real>& kernels(Width width);
template <>
const Kernels<float>& kernels(Width width);
template <>
const Kernels<double>& kernels(Width width);

}  // namespace twiddle::cpu
