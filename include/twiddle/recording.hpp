#pragma once

/// @file
/// Reads recorded samples from files, streams and radios. Link with `twiddle::io`.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "twiddle/format.hpp"

namespace twiddle {
namespace detail {
class StreamLog;
}

/// Where a property of a recording came from. The sources, in order of precedence, are an option,
/// the metadata, the file's header and the file's name.
enum class Origin : std::uint8_t { option, metadata, header, name, unknown };
/// Returns the enumerator's name, such as "header".
std::string_view to_string(Origin origin);

/// How to read a recording. Each option that is set overrides what the file states. Setting
/// `full_scale`, `zero` or `swap_iq` converts the samples to floats.
///
/// Errors and warnings name an option in backquotes, alone or with a value, such as `sample_rate`
/// or `format=cu8`.
struct RecordingOptions {
    static constexpr std::size_t max_channels = 256;

    std::optional<Format> format{};
    std::optional<double> sample_rate{};    ///< In hertz.
    std::optional<double> center{};         ///< The centre frequency, in hertz.
    std::optional<std::size_t> channels{};  ///< The number of interleaved channels.
    /// True reads pairs of real numbers as I and Q, and false reads I and Q as real numbers.
    std::optional<bool> iq{};

    std::optional<double> full_scale{};  ///< The stored amplitude that reads as 1.
    std::optional<double> zero{};        ///< The stored value that reads as 0.
    bool swap_iq = false;                ///< Whether the samples are stored as Q and then I.

    double start = 0;                  ///< The start of the part to read, in seconds.
    std::optional<double> duration{};  ///< The length of the part to read, in seconds.

    /// The array to read in an HDF5 or a MATLAB file. If it is empty, the longest array is read.
    std::string dataset{};

    /// A radio's gain in decibels, or automatic gain if unset. A radio is also set to `sample_rate`
    /// and `center`, and `channels` is the number of its receivers to read.
    std::optional<double> gain{};

    /// Reads the two channels of any sound file as I and Q, unless `iq` is false. By default they
    /// are I and Q only if the file's name or header says so.
    bool stereo_is_iq = false;

    bool operator==(const RecordingOptions&) const = default;
};

/// A run of samples with no retune and no gap. It lasts until the next capture starts.
struct Capture {
    std::uint64_t first_sample = 0;
    std::optional<double> center{};  ///< The centre frequency in hertz, if it is known.
};

/// The time at which a sample was taken, in a recording that has gaps or dated captures.
struct Timestamp {
    std::uint64_t sample = 0;  ///< Counted from the file's first sample.
    double elapsed = 0;        ///< The seconds since the file's first sample.
};

/// The description of a recording. Sample indices count from the start of the part to read, unless
/// they say otherwise.
struct RecordingInfo {
    std::string name;                          ///< The path as it was given, or "standard input".
    std::vector<std::filesystem::path> files;  ///< Every file that the recording reads.

    Format format;              ///< The format of the bytes that `Recording` returns.
    std::string stored_format;  ///< The format in the file, such as "ci16_le" or "ri24_le".
    /// The lower and upper levels at which the converter clips, as fractions of full scale.
    /// Floating-point samples have none.
    std::optional<std::pair<double, double>> rails;
    std::size_t channels = 1;           ///< The number of channels, interleaved sample by sample.
    std::optional<double> sample_rate;  ///< In hertz, if it is known.
    std::optional<std::uint64_t> samples;  ///< The length of each channel. Unset for a stream.
    std::vector<Capture> captures;  ///< There is at least one, and the first starts at sample 0.
    std::uint64_t skipped_samples = 0;  ///< The number of samples before `RecordingOptions::start`.
    /// The time of the file's first sample, in seconds since 1970. For a radio it is the time at
    /// which the radio was opened, and `started_at` is more exact.
    std::optional<double> start_time;

    /// The global SigMF fields whose names start with "twiddle:". The keys omit that prefix, and
    /// the values are JSON text.
    std::map<std::string, std::string> extensions;

    Origin format_origin = Origin::unknown;  ///< Where `format` came from.
    Origin rate_origin = Origin::unknown;    ///< Where `sample_rate` came from.
    Origin center_origin = Origin::unknown;  ///< Where the centre frequency came from.
    std::vector<std::string> warnings;       ///< The warnings from opening the recording.

    std::vector<Timestamp> timestamps;  ///< In order. Empty if the sample rate is unknown.
    /// The number of samples after the part to read, if the length is known.
    std::uint64_t trailing_samples = 0;
    std::uint64_t first_index = 0;  ///< SigMF's index of the file's first sample.

    /// For the library's own use. It holds a stream's overflows and date as they become known.
    /// Copies share it, so that `elapsed`, `started_at` and `datetime` are correct in any copy and
    /// on any thread.
    std::shared_ptr<const detail::StreamLog> log{};

    /// Returns the seconds from the file's first sample to `sample`, including gaps and the
    /// overflows so far. `sample` counts from the start of the part to read. With no sample rate,
    /// the result is in samples.
    [[nodiscard]] double elapsed(std::uint64_t sample) const;
    /// Returns `start_time` or, once a radio has delivered its first sample, the time of that
    /// sample.
    [[nodiscard]] std::optional<double> started_at() const;
    /// Returns the UTC time of `sample`, such as "2024-05-01T12:00:00.250000Z". The file must have
    /// a date and, for any sample after its first, a sample rate; otherwise the result is
    /// `std::nullopt`.
    [[nodiscard]] std::optional<std::string> datetime(std::uint64_t sample) const;

    /// Returns the size in bytes of one sample of all the channels.
    [[nodiscard]] std::size_t stride() const { return channels * format.sample_bytes(); }
};

/// A loss of samples that a radio could not deliver because they were not read in time. Sample
/// indices do not count the lost samples.
struct Overflow {
    /// The first sample after the loss, counted from the start of the part to read.
    std::uint64_t sample = 0;
    double seconds = 0;  ///< How long the loss lasted.
};

/// Returns the total duration of the overflows, in seconds.
double seconds_lost(std::span<const Overflow> overflows);

/// The interface for your own source of samples, which a `Recording` reads once, in order.
class SampleStream {
public:
    virtual ~SampleStream() = default;

    /// Supplies the next bytes, under the rules of `Recording::read_next`.
    virtual std::optional<std::size_t> read_next(std::span<std::byte> bytes,
                                                 std::chrono::milliseconds timeout) = 0;
    /// Lists the overflows, under the rules of `Recording::overflows`. By default there are none.
    [[nodiscard]] virtual std::vector<Overflow> overflows(std::size_t /*first*/) const {
        return {};
    }
};

/// An open file, stream or radio from which to read samples. The bytes that it returns are in
/// `info().format`, without any headers.
///
///     tw::Recording recording{"capture.cu8", {.sample_rate = 2.4e6}};
///     std::vector<float> numbers;  // I, Q, I, Q, ...
///     while (recording.append_next(numbers, std::chrono::seconds{1})) {}
class Recording {
public:
    /// Opens a recording. The path "-" is standard input, and a name such as "soapy:driver=rtlsdr"
    /// is a radio, which starts at the first read. Throws `ArgumentError` for an invalid option,
    /// and a `FileError` that names what is missing or broken.
    explicit Recording(const std::filesystem::path& path, const RecordingOptions& options = {});
    /// Reads samples from memory, which must outlive the recording. `info` gives their name,
    /// format, channels, rate and captures. Throws `ArgumentError` if `info` does not match the
    /// samples.
    Recording(RecordingInfo info, std::span<const std::byte> samples);
    /// Reads samples from your own stream, which `info` describes. The stream starts at the part to
    /// read, and must not run past `info.samples` if that is set. If `info` is a copy of a radio's,
    /// the recording has that radio's date and warnings, but the stream's overflows. Throws
    /// `ArgumentError` if the stream is null or `info` is invalid.
    Recording(RecordingInfo info, std::unique_ptr<SampleStream> stream);
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    Recording(Recording&& other) noexcept;
    Recording& operator=(Recording&& other) noexcept;
    ~Recording();

    [[nodiscard]] const RecordingInfo& info() const;

    /// Returns true if `read` can be used. It is false for a pipe, a radio, a `SampleStream` or a
    /// compressed archive.
    [[nodiscard]] bool is_seekable() const;
    /// Fills `bytes` with the samples from `first_sample` on. Several threads may call it at once.
    /// Throws `StateError` unless the recording is seekable, `ArgumentError` if the range runs past
    /// the end, and `FileError` if the read fails.
    void read(std::uint64_t first_sample, std::span<std::byte> bytes) const;

    /// Reads the next bytes in order, and returns their number. A read may end inside a sample, and
    /// the next read continues there. The result is zero if no data came within `timeout`, and
    /// `std::nullopt` at the end of the recording. Throws `FileError` if the read fails.
    std::optional<std::size_t> read_next(std::span<std::byte> bytes,
                                         std::chrono::milliseconds timeout);
    /// Reads the next whole samples and appends them to `numbers`, scaled so that full scale is 1.
    /// It waits as `read_next` does, and returns false at the end of the recording.
    bool append_next(std::vector<float>& numbers, std::chrono::milliseconds timeout);
    /// Appends the next samples as doubles, in the same way as floats.
    bool append_next(std::vector<double>& numbers, std::chrono::milliseconds timeout);

    /// Returns the overflows so far, skipping the first `first` of them. An overflow is listed
    /// before `read_next` returns the sample that follows it. Any thread may call it at any time.
    [[nodiscard]] std::vector<Overflow> overflows(std::size_t first = 0) const;

    /// Returns the sample of the first overflow after `sample`, or `UINT64_MAX` if there is none so
    /// far. It covers all samples that `read_next` has returned. Any thread may call it.
    [[nodiscard]] std::uint64_t next_overflow(std::uint64_t sample) const;
    /// Returns the overflows within the first `samples` samples. It covers all samples that
    /// `read_next` has returned. Any thread may call it.
    [[nodiscard]] std::vector<Overflow> overflows_in(std::uint64_t samples) const;
    /// Returns the warnings for a job that has read `samples` samples. They report the overflows in
    /// those samples, what a radio's driver has logged, and why the radio stopped if it did. Any
    /// thread may call it.
    [[nodiscard]] std::vector<std::string> stream_warnings(std::uint64_t samples) const;

    /// For the library's own use. Returns a recording of the samples as they are stored, and the
    /// corrections still to apply. Once `read_next` has been called, it returns this recording and
    /// no corrections.
    [[nodiscard]] std::pair<Recording&, Corrections> uncorrected();
    /// For the library's own use. Returns all the bytes that `read` would give if they are already
    /// in memory in that form, and otherwise an empty span.
    [[nodiscard]] std::span<const std::byte> in_memory() const;

private:
    struct State;
    explicit Recording(std::unique_ptr<State> state);

    std::unique_ptr<State> state_;
};

/// Returns true if a path starts with "soapy:" and is not the name of a file.
bool is_radio_name(const std::filesystem::path& path);

/// Returns the format that a raw file's extension stands for, such as cu8 for "capture.cu8", if
/// there is one.
std::optional<Format> format_of_extension(const std::filesystem::path& path);

/// Returns the text of a SigMF metadata file for the samples that `info` describes.
std::string sigmf_metadata(const RecordingInfo& info, std::string_view description);

/// A SigMF annotation: a labelled range of samples and, optionally, of frequencies.
struct Annotation {
    std::uint64_t first_sample = 0;
    std::uint64_t samples = 0;
    std::optional<std::pair<double, double>> frequencies;  ///< The lower and upper edges, in hertz.
    std::string label;
    std::string comment;
};

/// Returns the text of a SigMF metadata file that annotates the recording which `info` describes,
/// and has no samples of its own.
std::string sigmf_annotations(const RecordingInfo& info, std::vector<Annotation> annotations);

}  // namespace twiddle
