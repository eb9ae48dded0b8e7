#pragma once

/// @file
/// Measurements on a spectrum: peaks, noise, band power, occupancy and bursts. Frequencies are in
/// the unit of `Traces::frequency`.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "twiddle/products.hpp"
#include "twiddle/traces.hpp"

namespace twiddle {

/// Selects a trace: `&Traces::max`, `&Traces::mean` or `&Traces::min`.
using TraceMember = decltype(&Traces::max);

/// The options of `find_peaks`.
struct PeakOptions {
    std::size_t count = 5;  ///< The largest number of peaks to return.
    /// The minimum prominence in decibels, which is a peak's height above the valley between it and
    /// any higher peak. The highest bin always counts as a peak.
    double prominence = 6;
    double spacing = 0;  ///< The minimum distance in frequency from any stronger peak.
    TraceMember trace = &Traces::max;  ///< The trace to search.
};

/// A peak in a trace. Its frequency and level are interpolated from the bin and its neighbours with
/// the window's response, so they are also correct for a tone between two bins.
struct Peak {
    std::size_t bin = 0;  ///< The peak's index in the trace.
    double frequency = 0;
    double level = 0;   ///< In decibels.
    double height = 0;  ///< In decibels above the noise floor.
};

/// Returns the peaks of one trace, strongest first. Throws `ArgumentError` if that trace was not
/// computed.
std::vector<Peak> find_peaks(const Traces& traces, const PeakOptions& options = {});

/// Returns the level of the noise in the receiver's passband, as linear power. It is the median of
/// the mean trace, or of the max trace if there is no mean, leaving out the skirts of the
/// receiver's filter and any wide signals. At least an eighth of the band must hold only noise.
double noise_floor(const Traces& traces);
/// Returns the noise floor as linear power per unit of frequency.
double noise_density(const Traces& traces);

/// Returns the linear power in a band, whatever the window and the scale. Throws `ArgumentError` if
/// there is no mean trace.
double band_power(const Traces& traces, const Band& band);
/// Returns the band from the lower edge of the first bin to the upper edge of the last.
Band whole_band(const Traces& traces);
/// Returns the part of `band` that holds the fraction `share` of its power, with equal power left
/// out on each side. Throws `ArgumentError` if there is no mean trace, or unless `share` is
/// strictly between 0 and 1.
Band occupied_band(const Traces& traces, const Band& band, double share = 0.99);

/// Returns, for each bin, the fraction of frames at or above `threshold` decibels. Throws
/// `ArgumentError` unless the threshold is a boundary between two levels of the persistence; see
/// `PersistenceOptions::edge`.
std::vector<double> occupancy(const Persistence& persistence, double threshold);

/// A burst found in a waterfall. Its time and its band have the resolution of the waterfall's rows
/// and columns.
struct Burst {
    std::uint64_t first_sample = 0;
    std::uint64_t samples = 0;  ///< The duration, in samples.
    Band band;                  ///< The frequencies at which the burst is within 20 dB of `level`.
    double level = 0;           ///< The highest level, in decibels.
};

/// Returns the strongest 10000 bursts, in order of time. A burst is a connected region of the
/// waterfall above the noise threshold of each frequency bin. The threshold is at least `margin`
/// decibels above the bin's lower quartile, so a signal that is on for more than three quarters of
/// the time is not a burst. A region that lies within the time of a burst more than 25 dB stronger
/// is taken for that burst's splatter, and is left out.
std::vector<Burst> find_bursts(const Traces& traces, const Waterfall& waterfall, double margin = 6);

/// The result of `search_bursts`.
struct BurstSearch {
    static constexpr std::size_t max_bursts = 10000;

    std::vector<Burst> bursts;  ///< In order of time.
    std::size_t left_out = 0;   ///< The number of bursts beyond the strongest `max_bursts`.
};

/// Finds the same bursts as `find_bursts`, and also counts the bursts that its limit left out.
BurstSearch search_bursts(const Traces& traces, const Waterfall& waterfall, double margin = 6);

}  // namespace twiddle
