#pragma once

#include <complex>
#include <vector>

#include "twiddle/link.hpp"

namespace twiddle::modem {

/// The gain of each bin under a link's taps or, if it has none, 1. Taps that end within the prefix
/// act on a symbol exactly as these gains do.
std::vector<std::complex<double>> fixed_response(const LinkOptions& options);

/// Throws ArgumentError if the ratio is out of range, and else returns it as a plain number.
double linear_ebn0(double ebn0_db);

}  // namespace twiddle::modem
