#pragma once

/// @file
/// Spectrum analysis of a whole recording, from a file, a stream or a radio. Link with
/// `twiddle::io`.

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

/// The spectrum of one channel of a recording, at one centre frequency.
struct RecordingSpectrum {
    std::size_t channel = 0;       ///< Counted from 0.
    std::optional<double> center;  ///< The centre frequency in hertz, if it is known.
    Traces traces;
    Products products{};  ///< Empty in the spectra of an `Interval`.
};

/// The spectra of the frames that start within one interval of time, at one centre frequency.
struct Interval {
    std::uint64_t first_sample = 0;          ///< The start of the interval.
    std::vector<RecordingSpectrum> spectra;  ///< One spectrum for each channel.
    std::uint64_t dropped = 0;  ///< The samples dropped since the start of the recording.
    /// Returns a channel's persistence over all frames so far, if persistence was requested. It may
    /// be called only during `AnalysisOptions::on_interval`.
    std::function<Persistence(std::size_t channel)> persistence{};
};

/// The options of `analyze`.
struct AnalysisOptions {
    /// The limit on the total number of bins in the spectra of one recording.
    static constexpr std::size_t max_bins = std::size_t{1} << 26;

    /// The settings of the spectrum. Its format, sample rate, centre and channels are ignored, and
    /// come from the recording. Its corrections apply after the recording's own. If it names a CUDA
    /// stream, all GPU work goes on that stream; otherwise the analysis makes its own streams, so
    /// that copies and kernels overlap.
    SpectrumOptions spectrum{};
    ProductOptions products{};  ///< What to compute besides the traces.
    /// The number of threads that read the recording and, on the CPU, compute. Zero uses the CPU
    /// device's threads or, with a GPU, one thread for each core. With a GPU at most 16 are used.
    unsigned threads = 0;
    /// Called with the number of samples read so far. One thread at a time calls it, several times
    /// a second even if a stream stalls. Return false to stop the analysis with a partial result.
    std::function<bool(std::uint64_t samples)> progress{};

    /// The length of an interval in samples, or zero for no intervals.
    std::uint64_t interval = 0;
    /// Called with the spectra of each interval, as soon as that interval has been analysed.
    std::function<void(const Interval&)> on_interval{};

    /// Runs in real time. A file is read no faster than its sample rate. A stream is never made to
    /// wait: when 64 MiB of its samples are queued, they are dropped and counted.
    bool live = false;
    /// Divides the recording among processes, each of which reads and analyses its own range of
    /// whole intervals. The first process does all the work if the recording is a compressed
    /// archive, or if the job uses a tuner or needs its frames in order. A stream cannot be
    /// divided.
    Share share{};

    /// Analyses only this band, in hertz, through a `Tuner`, and returns only the bins within it.
    /// Sample indices in the results still count the recording's samples. Captures that do not
    /// contain the band are left out.
    std::optional<Band> span{};
    /// The resolution bandwidth in hertz, which overrides `spectrum.fft_size`. The FFT size becomes
    /// the smallest that gives this bandwidth or less and has no prime factor over 7.
    std::optional<double> rbw{};

    /// Called with every finite frame, in order of time, by one thread at a time. The
    /// `RecordingSpectrum` gives the channel, the centre and the bins of the frames, but has no
    /// levels yet.
    std::function<void(const RecordingSpectrum&, const FrameBlock&)> on_frames{};
    std::optional<TriggerOptions> trigger{};  ///< A frequency mask to test on every frame.
};

/// The decimation and the FFT size that follow from `AnalysisOptions::span` and
/// `AnalysisOptions::rbw`.
struct Zoom {
    std::size_t decimation = 1;  ///< The tuner's decimation, or 1 if no tuner is needed.
    std::size_t fft_size = 0;
    std::size_t bins = 0;  ///< The number of bins in each trace.
};

/// Returns the decimation and the FFT size that `analyze` would use. Throws `ArgumentError` if the
/// recording cannot be analysed with that span or resolution bandwidth.
Zoom plan_zoom(const RecordingInfo& info, const AnalysisOptions& options);

/// The result of `analyze`.
struct Analysis {
    std::vector<RecordingSpectrum> spectra;  ///< One for each centre frequency and channel.
    std::uint64_t samples = 0;               ///< The samples read from each channel.
    std::uint64_t clipped = 0;  ///< The values at the clipping limits, in all channels.
    std::uint64_t dropped = 0;  ///< The samples that a live analysis dropped.
    /// The warnings of the analysis, for all processes. `RecordingInfo::warnings` has those from
    /// opening the recording.
    std::vector<std::string> warnings;
    std::vector<Overflow> overflows{};  ///< A radio's overflows. No frame spans an overflow.
    Violations violations{};            ///< The violations of the trigger's mask.
};

/// Adds another process's analysis, of a later part of the recording, to `analysis`. Products are
/// merged too. Throws `ArgumentError` unless both are parts of the same job.
void merge(Analysis& analysis, const Analysis& later);

/// Computes the spectra of a recording. It reads the recording once, in parallel where it can, in
/// memory that does not grow with the length. Throws `ArgumentError` for an invalid option, and
/// `FileError` if a read fails or the recording holds no whole frame of finite samples.
///
///     tw::Recording recording{"capture.sigmf-meta"};
///     const auto analysis = tw::analyze(device, recording, {.spectrum = {.fft_size = 4096}});
///     const std::vector<tw::Peak> peaks = tw::find_peaks(analysis.spectra[0].traces);
Analysis analyze(const Device& device, Recording& recording, const AnalysisOptions& options = {});

}  // namespace twiddle
