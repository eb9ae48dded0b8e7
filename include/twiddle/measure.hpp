// What can be read from a spectrum. Frequencies are in the unit of its traces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "twiddle/products.hpp"
#include "twiddle/traces.hpp"

namespace twiddle {

/// One of &Traces::max, &Traces::mean and &Traces::min.
using TraceMember = decltype(&Traces::max);

struct PeakOptions {
    std::size_t count = 5;
    /// The least prominence in decibels: a peak's height above the valley between it and any higher
    /// peak. The highest bin always counts as a peak.
    double prominence = 6;
    double spacing = 0;  ///< the least distance from any stronger peak
    TraceMember trace = &Traces::max;
};

/// The frequency and the level are interpolated from the bin and its neighbours with the window's
/// response, so they are also correct for a tone between two bins.
struct Peak {
    std::size_t bin = 0;
    double frequency = 0;
    double level = 0;   ///< decibels
    double height = 0;  ///< decibels over the noise floor
};

/// The peaks of one trace, strongest first. Throws ArgumentError if there is no such trace.
std::vector<Peak> find_peaks(const Traces& traces, const PeakOptions& options = {});

/// The level of the noise in the receiver's passband, as linear power: the median of the mean
/// trace, or of the max trace if there is no mean, without the filter's skirts and without wide
/// signals. It needs an eighth of the band to hold only that noise.
double noise_floor(const Traces& traces);
/// The noise floor as power per unit of frequency.
double noise_density(const Traces& traces);

// These need the mean trace.

/// The linear power in a band, whatever the window and the scale.
double band_power(const Traces& traces, const Band& band);
/// From the lower edge of the first bin to the upper edge of the last.
Band whole_band(const Traces& traces);
/// The part of a band that holds the fraction `share` of its power, with equal power on each side.
Band occupied_band(const Traces& traces, const Band& band, double share = 0.99);

/// For each bin, the fraction of frames at or above `threshold`, which must be the edge of a level.
std::vector<double> occupancy(const Persistence& persistence, double threshold);

/// A burst's time and band have the resolution of the waterfall's rows and columns.
struct Burst {
    std::uint64_t first_sample = 0;
    std::uint64_t samples = 0;
    Band band;         ///< the frequencies within 20 dB of `level`
    double level = 0;  ///< decibels
};

/// Returns the strongest 10000 bursts, in order of time. A burst is a connected region of the
/// waterfall above the noise threshold of each frequency bin. The threshold is at least `margin`
/// decibels above the bin's lower quartile, so a signal that is on for more than three quarters of
/// the time is not a burst.
std::vector<Burst> find_bursts(const Traces& traces, const Waterfall& waterfall, double margin = 6);

struct BurstSearch {
    static constexpr std::size_t max_bursts = 10000;

    std::vector<Burst> bursts;
    std::size_t left_out = 0;  ///< the number of bursts beyond the strongest `max_bursts`
};

/// The same as `find_bursts`, with a count of what its limit left out.
BurstSearch search_bursts(const Traces& traces, const Waterfall& waterfall, double margin = 6);

}  // namespace twiddle
