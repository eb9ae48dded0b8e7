#pragma once

#include <complex>
#include <cstddef>
#include <vector>

namespace twiddle::detail {

/// The tables of Bluestein's algorithm, which turns a DFT of any length into a convolution of a
/// `padded` length, at least 2 length - 1. With F the forward DFT of that length,
///
///     X = chirp * conj(F(conj(F(x * chirp) * response)))
template <class Real>
struct ChirpTables {
    ChirpTables(std::size_t length, std::size_t padded);

    std::vector<std::complex<Real>> chirp;     ///< exp(-pi i k^2 / length)
    std::vector<std::complex<Real>> response;  ///< computed in double, and divided by `padded`
};

}  // namespace twiddle::detail
