// The spectra of a whole recording. It is in twiddle::io.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "twiddle/device.hpp"
#include "twiddle/recording.hpp"
#include "twiddle/share.hpp"
#include "twiddle/spectrum.hpp"
#include "twiddle/trigger.hpp"

namespace twiddle {

struct RecordingSpectrum {
    std::size_t channel = 0;
    std::optional<double> center;
    Traces traces;
    Products products{};  ///< an interval has none
};

/// The frames that start within one interval, at one centre frequency.
struct Interval {
    std::uint64_t first_sample = 0;
    std::vector<RecordingSpectrum> spectra;  ///< one for each channel
    std::uint64_t dropped = 0;               ///< samples, since the start of the recording
    /// Returns a channel's persistence over all frames so far, if persistence was requested. It is
    /// valid only during the call of `on_interval`.
    std::function<Persistence(std::size_t channel)> persistence{};
};

struct AnalysisOptions {
    /// The most bins in all the spectra of one recording.
    static constexpr std::size_t max_bins = std::size_t{1} << 26;

    /// The format, the sample rate and the centre are the recording's, whatever this says. Any
    /// corrections here apply after the recording's own. All work on a GPU goes on the stream, if
    /// there is one; without one, copies and kernels overlap on streams of the analysis's own.
    SpectrumOptions spectrum{};
    ProductOptions products{};
    /// The threads that read and, on the CPU, compute. Zero means those of the CPU device, or for
    /// a GPU one for each core. A GPU uses at most 16.
    unsigned threads = 0;
    /// Called with the number of samples read, by one thread at a time, and several times a second
    /// even if a stream stalls. If it returns false, the analysis stops with a partial result.
    std::function<bool(std::uint64_t samples)> progress{};

    /// If not zero, `on_interval` is called for each run of this many samples, once it is analysed.
    std::uint64_t interval = 0;
    std::function<void(const Interval&)> on_interval{};

    /// Runs in real time. A file is read no faster than its sample rate. A stream is not kept
    /// waiting: when 64 MiB of it have queued up, they are dropped and counted.
    bool live = false;
    /// Each process reads and analyses only its own range of frames, in whole intervals. The first
    /// process takes the whole of a compressed archive, and the whole of a job that has a tuner or
    /// needs its frames in order. A stream cannot be divided.
    Share share{};

    /// Analyses this band alone, through a Tuner, and gives only its bins. All sample indices in
    /// the results still count the recording's samples. A capture that does not hold it is left
    /// out.
    std::optional<Band> span{};
    /// Chooses the FFT size in place of the spectrum's: the least with no prime factor over 7 that
    /// gives at most this resolution bandwidth, in hertz.
    std::optional<double> rbw{};

    /// Is given every finite frame, in order of time, by one thread at a time. The spectrum has its
    /// channel, its centre and its bins, but no levels yet.
    std::function<void(const RecordingSpectrum&, const FrameBlock&)> on_frames{};
    std::optional<TriggerOptions> trigger{};
};

/// What an analysis makes of its `span` and its `rbw`.
struct Zoom {
    std::size_t decimation = 1;  ///< It is 1 for a span so wide that no tuner is needed.
    std::size_t fft_size = 0;
    std::size_t bins = 0;  ///< in each trace
};

/// Throws ArgumentError if the recording cannot be analysed with that span or that bandwidth.
Zoom plan_zoom(const RecordingInfo& info, const AnalysisOptions& options);

struct Analysis {
    std::vector<RecordingSpectrum> spectra;  ///< one for each centre frequency and channel
    std::uint64_t samples = 0;               ///< read from each channel
    std::uint64_t clipped = 0;               ///< values at the clipping limits, in all channels
    std::uint64_t dropped = 0;               ///< samples that a live analysis dropped
    std::vector<std::string> warnings;       ///< for all processes; the recording has others
    std::vector<Overflow> overflows{};       ///< of a radio; no frame spans one
    Violations violations{};                 ///< of the trigger's mask
};

/// Adds the analysis of a later share, products included.
void merge(Analysis& analysis, const Analysis& later);

/// Reads a recording once, in parallel where it can, in memory that does not grow with its length.
/// Throws FileError if it holds no whole frame of finite samples.
Analysis analyze(const Device& device, Recording& recording, const AnalysisOptions& options = {});

}  // namespace twiddle
