#pragma once

#include <complex>
#include <span>

#include "twiddle/ofdm_layout.hpp"

namespace twiddle::modem {

/// Fills in a gain for every bin from those that were measured at the layout's pilots.
///
/// A delay turns the phase steadily across the band, and a straight line between two pilots would
/// cut across that turn. So the mean turn is taken out first, and put back afterwards.
void interpolate_response(const OfdmLayout& layout, std::span<const std::complex<double>> gains,
                          std::span<std::complex<float>> response);

}  // namespace twiddle::modem
