// A recording through a tuner, a channelizer or a correlator. It is in twiddle::io.
//
// Each job reads its recording once, from a file or a stream, in memory that does not grow with its
// length. It throws ArgumentError for a wrong option before it writes anything, and FileError if a
// read or a write fails. A radio's overflow ends a run of samples, as a gap between captures does:
// filters start again, and the output gets a new capture.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "twiddle/channelizer.hpp"
#include "twiddle/correlator.hpp"
#include "twiddle/recording.hpp"
#include "twiddle/tuner.hpp"

namespace twiddle {

struct ReadingOptions {
    /// The channel to take, counted from 0. Without it `extract` takes them all, and the other jobs
    /// refuse a recording that has several.
    std::optional<std::size_t> channel{};
    /// Is told how many samples have been read, several times a second even if a stream stalls. If
    /// it returns false the job ends. A stream's outputs are then written with what has come, and a
    /// file's unfinished ones are dropped.
    std::function<bool(std::uint64_t samples)> progress{};
};

/// Where a job's samples go.
struct SampleOutput {
    /// As RecordingWriter takes it. If a job writes several recordings, each has its number before
    /// the extension, as in burst-0007.sigmf-data. The path may then also be a folder, or a name
    /// with no extension for a new one, which gets SigMF files that are named after the input.
    std::filesystem::path path{};
    /// By default it follows from the path and the samples; see `RecordingWriter::format_for`.
    std::optional<Format> format{};
    /// If there is no path, this is given the samples as they come.
    std::function<void(std::span<const std::byte>)> on_samples{};
    /// Files besides the recording's own that no output may replace.
    std::vector<std::filesystem::path> keep{};
};

struct WrittenRecording {
    /// Its files, format, channels, rate, length, captures and date.
    RecordingInfo info;
    std::size_t number = 0;     ///< of its annotation or its channel
    double time = 0;            ///< of its first sample, as the input's `RecordingInfo::elapsed`
    std::uint64_t clipped = 0;  ///< values that did not fit its format
};

struct Extraction {
    std::vector<WrittenRecording> outputs;
    std::uint64_t samples = 0;  ///< that were read
    bool was_stopped = false;   ///< by `progress`
    std::vector<std::string> warnings;
    std::vector<Overflow> overflows{};  ///< of a radio
};

struct ExtractOptions {
    /// The most annotations of a stream that may overlap at one time.
    static constexpr std::size_t max_overlapping = 256;

    // As in TunerOptions. With none of the three, the samples are only cut and converted.
    std::optional<Band> band{};
    std::optional<double> output_rate{};
    std::vector<std::complex<double>> taps{};
    /// A SigMF metadata file. Each of its annotations gives a recording of its own samples and,
    /// unless there is a `band`, of its own frequencies. The file also gives the sample rate and
    /// the centre if the recording lacks them.
    std::optional<std::filesystem::path> annotations{};
    ReadingOptions reading{};
    SampleOutput output{};
};

/// Each capture is tuned by itself, and one that does not hold the band is left out with a warning.
/// The oscillator's phase is zero at the file's first sample, whichever part is read.
Extraction extract(const Device& device, Recording& recording, const ExtractOptions& options);

struct ChannelizeOptions {
    static constexpr std::size_t max_files = 256;

    ChannelizerOptions bank{};  ///< its format and its corrections are the recording's
    ReadingOptions reading{};
    /// A .npy array, or `on_samples`, gets all the channels side by side. Any other path gives a
    /// recording for each channel, with its own centre frequency.
    SampleOutput output{};
};

Extraction channelize(const Device& device, Recording& recording, const ChannelizeOptions& options);

struct CorrelateOptions {
    /// Its format, its corrections and its sample rate are the recording's.
    CorrelatorOptions search{};
    ReadingOptions reading{};
};

struct RecordingCorrelation : Correlation {
    bool was_stopped = false;  ///< by `progress`; a file then gives no matches
    /// Of a radio. No match spans one, and `integrate` keeps its place in the template across each.
    std::vector<Overflow> overflows{};
};

RecordingCorrelation correlate(const Device& device, Recording& recording, const Table& templates,
                               const CorrelateOptions& options = {});

struct Templates {
    Table table;  ///< a row for each channel
    std::vector<std::filesystem::path> files;
    std::vector<std::string> warnings;
};

/// Reads a template from each channel of a recording, or from each column of a .npy array. It takes
/// `format` and `iq` from the options, and its errors call them `template_format` and
/// `template_iq`. Throws FileError past the limits of a Correlator, or if the file states a sample
/// rate that is not the options' own.
Templates read_templates(const std::filesystem::path& path, const RecordingOptions& options = {});

/// Reads a filter's taps from a .npy array, a text file or any recording of one channel. Two
/// columns are the real and the imaginary parts. Throws FileError if there are over `most`.
std::vector<std::complex<double>> read_taps(const std::filesystem::path& path, std::size_t most);

/// The same for a channelizer's prototype, which must be real.
std::vector<double> read_prototype(const std::filesystem::path& path);

}  // namespace twiddle
