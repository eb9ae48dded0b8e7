#pragma once

/// @file
/// Runs a whole recording through a tuner, a channelizer or a correlator. Link with `twiddle::io`.
///
/// Each job reads a file or a stream in one pass, in memory that does not grow with its length. The
/// exception is `extract` from a seekable file, which reads each annotation's samples separately. A
/// job throws `ArgumentError` for an invalid option before it writes anything, and `FileError` if a
/// read or a write fails. A radio's overflow is treated like a gap between captures: the filters
/// restart, and the output gets a new capture.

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

/// How `extract`, `channelize` and `correlate` read their recording.
struct ReadingOptions {
    /// The channel to read, counted from 0. If it is unset, `extract` reads all channels, and the
    /// other jobs refuse a recording that has several.
    std::optional<std::size_t> channel{};
    /// Called with the number of samples read so far, several times a second even if a stream
    /// stalls. Return false to stop the job. If the input is a stream, the outputs are then written
    /// with the samples so far. If it is a file, unfinished outputs are discarded.
    std::function<bool(std::uint64_t samples)> progress{};
};

/// Where `extract` and `channelize` write their samples.
struct SampleOutput {
    /// The output file, whose extension sets its kind as for `RecordingWriter`. If a job writes
    /// several recordings, each gets its number before the extension, as in burst-0007.sigmf-data.
    /// The path may then also be a folder, which receives SigMF files named after the input. A name
    /// with no extension makes a new folder.
    std::filesystem::path path{};
    /// The format to store. By default `RecordingWriter::format_for` chooses it from the path and
    /// the samples.
    std::optional<Format> format{};
    /// Called with the output samples as they are made, if `path` is empty.
    std::function<void(std::span<const std::byte>)> on_samples{};
    /// Files that no output may overwrite, in addition to the recording's own.
    std::vector<std::filesystem::path> keep{};
};

/// One recording that a job wrote.
struct WrittenRecording {
    RecordingInfo info;  ///< Its files, format, channels, sample rate, length, captures and date.
    std::size_t number = 0;  ///< The index of the annotation or the channel that it came from.
    /// The time of its first sample, as the input's `RecordingInfo::elapsed` gives it.
    double time = 0;
    std::uint64_t clipped = 0;  ///< The number of values that were clipped to fit its format.
};

/// The result of `extract` or `channelize`.
struct Extraction {
    std::vector<WrittenRecording> outputs;
    std::uint64_t samples = 0;  ///< The number of input samples read.
    bool interrupted = false;   ///< Whether `ReadingOptions::progress` stopped the job.
    std::vector<std::string> warnings;
    std::vector<Overflow> overflows{};  ///< The overflows, if the input was a radio.
};

/// The options of `extract`. With no `band`, `output_rate` or `filter`, the samples are only cut
/// out and converted.
struct ExtractOptions {
    /// The limit on the annotations that overlap at one time, if the input is a stream.
    static constexpr std::size_t max_overlapping = 256;

    std::optional<Band> band{};                  ///< The band to extract; see `TunerOptions::band`.
    std::optional<double> output_rate{};         ///< In hertz; see `TunerOptions::output_rate`.
    std::vector<std::complex<double>> filter{};  ///< Your own filter; see `TunerOptions::filter`.
    /// A SigMF metadata file whose annotations are each extracted to a separate recording. Each
    /// output covers its annotation's samples and, unless `band` is set, its annotation's
    /// frequencies. The file also supplies the sample rate and the centre if the recording lacks
    /// them.
    std::optional<std::filesystem::path> annotations{};
    ReadingOptions reading{};
    SampleOutput output{};
};

/// Writes a band of a recording, or each of its annotated signals, as a new recording. Each capture
/// is tuned separately, and a capture that does not contain the band is left out with a warning.
/// The oscillator has zero phase at the file's first sample, whichever part of the file is read.
Extraction extract(const Device& device, Recording& recording, const ExtractOptions& options);

/// The options of `channelize`.
struct ChannelizeOptions {
    /// The limit on the channels that are written as separate recordings.
    static constexpr std::size_t max_files = 256;

    /// The filter bank. Its format and corrections are ignored, and come from the recording.
    ChannelizerOptions bank{};
    ReadingOptions reading{};
    /// Where to write the channels. A .npy array, or `on_samples`, gets all the channels
    /// interleaved. Any other path gives a recording for each channel, with its own centre
    /// frequency.
    SampleOutput output{};
};

/// Splits a recording into equally spaced channels with a `Channelizer`, and writes them.
Extraction channelize(const Device& device, Recording& recording, const ChannelizeOptions& options);

/// The options of `correlate`.
struct CorrelateOptions {
    /// The settings of the search. Its format, corrections and sample rate are ignored, and come
    /// from the recording.
    CorrelatorOptions search{};
    ReadingOptions reading{};
};

/// The result of `correlate`.
struct RecordingCorrelation : Correlation {
    /// Whether `ReadingOptions::progress` stopped the job. A file that is stopped gives no matches.
    bool interrupted = false;
    /// The overflows, if the input was a radio. No match spans an overflow, and `integrate` stays
    /// aligned with the template's period across each one.
    std::vector<Overflow> overflows{};
};

/// Searches a recording with a `Correlator`. `templates` is one template, or a matrix with a
/// template in each row. The recording's captures are searched as one stream.
RecordingCorrelation correlate(const Device& device, Recording& recording, const Table& templates,
                               const CorrelateOptions& options = {});

/// The result of `read_templates`.
struct Templates {
    Table table;                               ///< The templates, one in each row.
    std::vector<std::filesystem::path> files;  ///< The files that were read.
    std::vector<std::string> warnings;
};

/// Reads a template from each channel of a recording, or from each column of a .npy array.
/// `options.format` and `options.iq` describe the file, and error messages call them
/// `template_format` and `template_iq`. Throws `FileError` if the file holds more than
/// `CorrelatorOptions::max_template_samples` values, or states a sample rate other than
/// `options.sample_rate`.
Templates read_templates(const std::filesystem::path& path, const RecordingOptions& options = {});

/// Reads a filter's taps from a .npy array, a text file or any recording of one channel. Two
/// columns are read as real and imaginary parts. Throws `FileError` if the file holds anything
/// else, or more than `most` taps.
std::vector<std::complex<double>> read_taps(const std::filesystem::path& path, std::size_t most);

/// Reads a channelizer's prototype filter, as `read_taps` does. Throws `FileError` if the taps are
/// complex, or more than `ChannelizerOptions::max_prototype`.
std::vector<double> read_prototype(const std::filesystem::path& path);

}  // namespace twiddle
