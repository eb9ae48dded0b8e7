#pragma once

/// @file
/// Generates test signals from tones, chirps and noise.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "twiddle/format.hpp"

namespace twiddle {

/// A complex exponential or, in a real format, a cosine. Its phase is zero at its first sample.
struct Tone {
    double frequency = 0;            ///< In cycles per sample, at the tone's first sample.
    double amplitude = 1;            ///< As a fraction of full scale.
    double sweep = 0;                ///< The change of frequency per sample, which makes a chirp.
    std::uint64_t first_sample = 0;  ///< The sample at which the tone starts.
    /// The duration in samples. By default the tone never ends.
    std::uint64_t samples = std::numeric_limits<std::uint64_t>::max();
};

/// A sum of tones and white Gaussian noise.
struct Signal {
    std::vector<Tone> tones{};
    double noise = 0;        ///< The RMS amplitude of the noise, as a fraction of full scale.
    std::uint64_t seed = 1;  ///< The seed of the noise.
};

/// Fills `stored` with the signal's samples from `first_sample` on, and returns how many components
/// were clipped. The noise does not depend on how the signal is divided among calls. Throws
/// `ArgumentError` unless `stored` holds a whole number of samples.
std::size_t generate(const Signal& signal, const Format& format, std::uint64_t first_sample,
                     std::span<std::byte> stored);

}  // namespace twiddle
