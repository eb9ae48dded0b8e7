// What the standard puts on the carriers besides the data, and where a frame's symbols lie.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <span>
#include <vector>

#include "twiddle/ofdm_layout.hpp"

namespace twiddle::wifi {

using Sample = std::complex<float>;

inline constexpr double nominal_rate = 20e6;
inline constexpr int fft_size = 64;
inline constexpr int guard = 16;
inline constexpr int short_guard = 8;
inline constexpr int symbol_samples = fft_size + guard;

// In samples from a frame's start.
inline constexpr int short_end = 160;
inline constexpr int long_start = 192;  ///< of the first of the two long symbols
inline constexpr int signal_start = 320;
inline constexpr int data_start = 400;  ///< or that of HT-SIG
inline constexpr int ht_short_start = 560;
inline constexpr int ht_long_start = 640;

/// 802.11n has four more carriers, and shares the same power among them all.
inline constexpr double ht_amplitude = 0.9636241116594315;  // the root of 52 / 56

/// The carriers of 802.11a/g, or those of 802.11n's training and data.
OfdmLayout layout_of(bool is_ht);

/// The pilots of a symbol, in the layout's order. The SIGNAL field is symbol 0.
std::span<const Sample> pilots(std::size_t symbol);
/// The same for 802.11n, whose first data symbol is 0.
std::span<const Sample> ht_pilots(std::size_t symbol);

/// In the FFT's order.
using Bins = std::array<Sample, fft_size>;
Bins short_training();
Bins long_training();
Bins ht_long_training();

/// The inverse DFT of each symbol, over 64.
std::vector<Bins> to_samples(std::vector<Bins> symbols);

}  // namespace twiddle::wifi
