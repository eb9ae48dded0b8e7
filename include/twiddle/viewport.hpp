#pragma once

/// @file
/// The spectrum of any range of time and frequency in a file, with bounded work, for a display that
/// pans and zooms. It runs on the CPU. Link with `twiddle::io`.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "twiddle/recording.hpp"
#include "twiddle/spectrum.hpp"

namespace twiddle {

/// A range of time and frequency in one channel of a recording.
struct Viewport {
    std::uint64_t first_sample = 0;
    std::uint64_t samples = 0;  ///< The duration, in samples.
    Band band;  ///< In hertz, or in cycles per sample if the recording has no sample rate.
    std::size_t channel = 0;
};

/// Returns the viewport of all the samples of the first channel, and the frequencies of all the
/// captures. Throws `ArgumentError` unless the recording is seekable.
Viewport whole_viewport(const Recording& recording);

/// Returns the part of the viewport's band that a `Tuner` can extract, from the capture that covers
/// the most of that band. Returns `std::nullopt` if that part is nearly the capture's whole band,
/// so that no tuning is needed. Throws `ArgumentError` if no capture in the viewport covers any of
/// the band.
std::optional<Band> tunable_band(const Recording& recording, const Viewport& viewport);

/// The options of `analyze_viewport` and `find_viewport_bursts`.
struct ViewportOptions {
    static constexpr std::size_t max_side = 4096;  ///< The limit on `rows` and on `columns`.
    /// The longest FFT that zooming chooses.
    static constexpr std::size_t max_zoomed_fft_size = std::size_t{1} << 22;

    /// The settings of the spectrum. Its format, sample rate, centre and channels are ignored, and
    /// come from the recording. Its FFT size applies to a long view of the whole band. A narrow
    /// band gets a longer FFT, to fill the columns. A short time gets a shorter FFT, so that both
    /// axes are about equally sharp.
    SpectrumOptions spectrum{};
    std::optional<std::size_t> fft_size{};  ///< Fixes the FFT size, whatever the viewport.
    std::size_t rows = 512;                 ///< The number of rows wanted, along time.
    std::size_t columns = 1024;             ///< The number of columns wanted, along frequency.
    /// Gives each cell the mean of its frames and bins, rather than their max.
    bool use_mean = false;
    /// The limit on the work, as the approximate total of samples in all the frames. At least one
    /// frame is always computed.
    std::uint64_t max_points = std::uint64_t{1} << 25;
    unsigned threads = 0;  ///< Zero uses every core.
    /// Polled often, from any thread. Return true to end the work with no result.
    std::function<bool()> is_cancelled{};
};

/// The waterfall and the traces of a viewport. Levels are in decibels, and are NaN where no finite
/// frame covers that time and frequency.
struct ViewportSpectrum {
    /// The range that the cells cover. It is the viewport widened to whole rows and columns, whose
    /// boundaries stay fixed as the viewport pans. It may run past the end of the recording.
    Viewport covered;
    /// The number of rows. It may be one more than requested, or fewer if the frames have no more
    /// detail to show.
    std::size_t rows = 0;
    /// The number of columns. It may be up to two more than requested, or fewer if the frames have
    /// no more detail to show.
    std::size_t columns = 0;
    std::vector<float> waterfall;  ///< Row-major, rows x columns, with the earliest row first.
    std::vector<float> max;        ///< The max of each column, over all rows.
    std::vector<float> mean;       ///< The mean of each column, over all rows.

    std::size_t fft_size = 0;  ///< The FFT size that was used.
    /// The number of samples between frames. It divides a row evenly, and is at most the hop of the
    /// options. A row's frames are centred on the row, unless they must move to stay within their
    /// capture.
    std::size_t hop = 0;
    double resolution_bandwidth = 0;  ///< The window's noise bandwidth, in the unit of the band.
    /// The fraction of the frames that were read. If it is under 1, the frames were read in short
    /// runs spread evenly over each row, and a brief signal may have been missed.
    double share = 1;
    /// True if a higher `ViewportOptions::max_points` would change nothing.
    bool is_complete = true;
    std::uint64_t skipped_frames = 0;  ///< The frames left out for a NaN or an infinity.
};

/// Returns the spectrum of a viewport, or `std::nullopt` if the work was cancelled. Several threads
/// may call it at once, even while the recording is being analysed.
///
/// Throws `ArgumentError` for an invalid option, a viewport that is empty or outside the recording,
/// or a recording that is not seekable. Throws `FileError` if a read fails.
std::optional<ViewportSpectrum> analyze_viewport(const Recording& recording,
                                                 const Viewport& viewport,
                                                 const ViewportOptions& options = {});

/// The result of `find_viewport_bursts`. It lists the bursts at all frequencies, in a range of
/// samples that includes the viewport's.
struct ViewportBursts {
    std::uint64_t first_sample = 0;     ///< The start of that range.
    std::uint64_t samples = 0;          ///< The length of that range.
    std::vector<DetectedBurst> bursts;  ///< Their `DetectedBurst::emitter` has no meaning here.
};

/// Detects the bursts in a viewport's range of time. It uses the frames of `options.spectrum` at
/// any zoom, and also reads some time before and after the viewport, so the bursts hardly depend on
/// where the viewport is. Returns `std::nullopt` if the work was cancelled, or if the viewport's
/// own frames would exceed `options.max_points`. The rules for threads and errors are those of
/// `analyze_viewport`.
std::optional<ViewportBursts> find_viewport_bursts(const Recording& recording,
                                                   const Viewport& viewport,
                                                   const ViewportOptions& options = {},
                                                   const DetectionOptions& detection = {});

}  // namespace twiddle
