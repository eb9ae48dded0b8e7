// The spectrum of any stretch of time and frequency of a file, with bounded work, for a display
// that pans and zooms. It runs on the CPU, and is in twiddle::io.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "twiddle/recording.hpp"
#include "twiddle/spectrum.hpp"

namespace twiddle {

/// Frequencies are in hertz, or in cycles per sample if the recording has no sample rate.
struct Viewport {
    std::uint64_t first_sample = 0;
    std::uint64_t samples = 0;
    Band band;
    std::size_t channel = 0;
};

/// All the samples of the first channel, and the frequencies of all the captures. Throws
/// ArgumentError unless the recording is seekable.
Viewport whole_viewport(const Recording& recording);

/// The part of the viewport's band that a Tuner can take from the capture that holds the most of
/// it. It gives nothing if that is nearly all that the capture holds, so that no tuning is needed.
/// Throws ArgumentError if no capture in the viewport holds any of the band.
std::optional<Band> tunable_band(const Recording& recording, const Viewport& viewport);

struct ViewportOptions {
    /// The most rows, and the most columns.
    static constexpr std::size_t max_side = 4096;
    /// The longest FFT that zooming chooses.
    static constexpr std::size_t max_zoomed_fft_size = std::size_t{1} << 22;

    /// The format, the sample rate, the centre and the channels are the recording's. The FFT size
    /// is for a long view of the whole band. A narrow band gets a longer FFT, to fill the columns,
    /// and a short time gets a shorter one, so that both axes are about equally sharp.
    SpectrumOptions spectrum{};
    std::optional<std::size_t> fft_size{};  ///< fixes the size, whatever the viewport is
    std::size_t rows = 512;
    std::size_t columns = 1024;
    bool shows_mean = false;  ///< each cell has the mean of its frames and bins, not their max
    /// Bounds the work: about this many samples in all frames together, but at least one frame.
    std::uint64_t max_points = std::uint64_t{1} << 25;
    unsigned threads = 0;  ///< zero means one for each core
    /// Any thread may call it, and often. If it returns true, the work ends with no result.
    std::function<bool()> is_cancelled{};
};

/// Levels are in decibels. They are NaN where no finite frame has that time and frequency.
struct ViewportSpectrum {
    /// What the cells cover. It is the viewport, widened to whole rows and columns, which keep
    /// their places as the viewport pans. It may pass the end of the recording.
    Viewport covered;
    /// There may be one row and two columns more than were asked for. There are fewer where the
    /// frames have no more detail to show.
    std::size_t rows = 0;
    std::size_t columns = 0;
    std::vector<float> waterfall;  ///< by row, from the earliest, and then by column
    std::vector<float> max;        ///< of each column, over all rows
    std::vector<float> mean;

    std::size_t fft_size = 0;
    /// It divides a row evenly, and is at most that of the options. A row's frames are centred on
    /// it, but for those that must move to stay within their capture.
    std::size_t hop = 0;
    double resolution_bandwidth = 0;
    /// The share of the frames that were read. If it is under 1, they were in short runs that are
    /// spread evenly over each row, and a brief signal may have been missed.
    double share = 1;
    bool is_complete = true;           ///< a higher `max_points` would change nothing
    std::uint64_t skipped_frames = 0;  ///< left out because they held a NaN or an infinity
};

// Threads may call these two at the same time, and while the recording is being analysed. They
// throw ArgumentError for a wrong option, a viewport that is empty or outside the recording, or a
// recording that is not seekable, and FileError if a read fails.

std::optional<ViewportSpectrum> analyze_viewport(const Recording& recording,
                                                 const Viewport& viewport,
                                                 const ViewportOptions& options = {});

struct ViewportBursts {
    /// The samples whose bursts are listed, at all frequencies. They include the viewport's.
    std::uint64_t first_sample = 0;
    std::uint64_t samples = 0;
    std::vector<DetectedBurst> bursts;  ///< their `emitter` means nothing here
};

/// Detects with the frames of `options.spectrum` at any zoom, and reads some time before and after
/// the viewport as well, so that the bursts hardly depend on where the viewport is. It gives
/// nothing if the viewport's own frames would pass `max_points`.
std::optional<ViewportBursts> find_viewport_bursts(const Recording& recording,
                                                   const Viewport& viewport,
                                                   const ViewportOptions& options = {},
                                                   const DetectionOptions& detection = {});

}  // namespace twiddle
