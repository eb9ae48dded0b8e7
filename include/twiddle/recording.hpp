// Recorded samples, in the forms in which people save them. It is in twiddle::io.
#pragma once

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

/// Where a property of a recording came from. An earlier origin overrides a later one.
enum class Origin : std::uint8_t { option, metadata, header, name, unknown };
std::string_view to_string(Origin origin);

/// Each option overrides what the file states. Errors and warnings name an option in backquotes,
/// alone or with a value: `sample_rate`, `format=cu8`.
struct RecordingOptions {
    static constexpr std::size_t max_channels = 256;

    std::optional<Format> format{};
    std::optional<double> sample_rate{};
    std::optional<double> center{};
    std::optional<std::size_t> channels{};
    /// True reads pairs of real numbers as I and Q, and false reads I and Q as real numbers.
    std::optional<bool> iq{};

    // Corrections. If any is set, the samples are converted to floats.
    std::optional<double> full_scale{};  ///< the stored amplitude that reads as 1
    std::optional<double> zero{};        ///< the stored value that reads as 0
    bool swap_iq = false;

    // The part to read, in seconds.
    double start = 0;
    std::optional<double> duration{};

    /// The array to read in an HDF5 or a MATLAB file. If it is empty, the longest is read.
    std::string dataset{};

    /// A radio's gain in decibels, which is automatic if none is given. A radio is also set to the
    /// `sample_rate` and the `center`, and `channels` is how many of its receivers are read.
    std::optional<double> gain{};

    /// Reads the two channels of any sound file as I and Q, unless `iq` is false. Without it they
    /// are I and Q only if the file's name or header says so.
    bool stereo_is_iq = false;

    bool operator==(const RecordingOptions&) const = default;
};

/// A run of samples with no retune and no gap. It lasts until the next one starts.
struct Capture {
    std::uint64_t first_sample = 0;
    std::optional<double> center{};
};

/// When a sample was taken, in a recording that has gaps or dates its captures.
struct Timestamp {
    std::uint64_t sample = 0;  ///< counted from the file's first
    double elapsed = 0;        ///< seconds since the file's first sample
};

struct RecordingInfo {
    std::string name;
    std::vector<std::filesystem::path> files;  ///< every file that the recording reads

    Format format;              ///< of the bytes that `Recording` returns
    std::string stored_format;  ///< of the bytes in the file, such as "ci16_le" or "ri24_le"
    /// The levels at which the converter clips, as fractions of full scale. Floats have none.
    std::optional<std::pair<double, double>> rails;
    std::size_t channels = 1;  ///< interleaved sample by sample
    std::optional<double> sample_rate;
    std::optional<std::uint64_t> samples;  ///< in each channel; a stream's length is unknown
    std::vector<Capture> captures;         ///< at least one, the first at sample 0
    std::uint64_t skipped_samples = 0;     ///< before `start`; other indices exclude them
    /// Of the file's first sample, in seconds since 1970. For a radio it is when that was opened,
    /// and `started_at` is more exact.
    std::optional<double> start_time;

    /// SigMF's global fields that start with "twiddle:". Keys lack that prefix; values are JSON.
    std::map<std::string, std::string> extensions;

    Origin format_origin = Origin::unknown;
    Origin rate_origin = Origin::unknown;
    Origin center_origin = Origin::unknown;
    std::vector<std::string> warnings;

    std::vector<Timestamp> timestamps;   ///< in order; empty if the sample rate is unknown
    std::uint64_t trailing_samples = 0;  ///< after the part to read, if the length is known
    std::uint64_t first_index = 0;       ///< SigMF's index of the file's first sample

    /// For the library's own use: a stream's overflows and its date, as they become known. Copies
    /// share it, so that the functions below are right in any copy and on any thread.
    std::shared_ptr<const detail::StreamLog> log{};

    /// The time in seconds from the file's first sample to `sample`, with gaps and the overflows
    /// that have been read. `sample` counts from the start of the part to read. Without a sample
    /// rate the time is in samples.
    [[nodiscard]] double elapsed(std::uint64_t sample) const;
    /// The `start_time` or, once a radio has given its first sample, the time of that sample.
    [[nodiscard]] std::optional<double> started_at() const;
    /// The UTC time of `sample`, such as "2024-05-01T12:00:00.250000Z", if the file has a date and
    /// a sample rate.
    [[nodiscard]] std::optional<std::string> datetime(std::uint64_t sample) const;

    /// The bytes of one sample of every channel.
    [[nodiscard]] std::size_t stride() const { return channels * format.sample_bytes(); }
};

/// Samples that a radio lost because they were not read in time. They are not counted in any index.
struct Overflow {
    std::uint64_t sample = 0;  ///< the first after the loss, from the start of the part to read
    double seconds = 0;        ///< how long the loss lasted
};

/// The time that was lost in all of them.
double seconds_lost(std::span<const Overflow> overflows);

/// Samples that a program makes or passes on, for a Recording to read once.
class SampleStream {
public:
    virtual ~SampleStream() = default;

    // As the functions of Recording.

    virtual std::optional<std::size_t> read_next(std::span<std::byte> bytes,
                                                 std::chrono::milliseconds timeout) = 0;
    [[nodiscard]] virtual std::vector<Overflow> overflows(std::size_t /*first*/) const {
        return {};
    }
};

/// An open file or stream of samples. Its bytes are those of `info().format`, without any headers.
class Recording {
public:
    /// "-" is standard input, and a name such as "soapy:driver=rtlsdr" is a radio, which starts at
    /// the first read. Throws a FileError that names what is missing or broken.
    explicit Recording(const std::filesystem::path& path, const RecordingOptions& options = {});
    /// Reads samples in memory, which must outlive the recording. `info` gives their name, format,
    /// channels, rate and captures. Throws ArgumentError if `info` does not match the samples.
    Recording(RecordingInfo info, std::span<const std::byte> samples);
    /// The same for a stream, which starts at the part to read. If `info` has a length, the stream
    /// must not pass it. If `info` is a copy of a radio's, the recording has that radio's date and
    /// warnings, and the stream's own overflows.
    Recording(RecordingInfo info, std::unique_ptr<SampleStream> stream);
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    Recording(Recording&& other) noexcept;
    Recording& operator=(Recording&& other) noexcept;
    ~Recording();

    [[nodiscard]] const RecordingInfo& info() const;

    /// Whether `read` works. It does not for a pipe or a compressed archive.
    [[nodiscard]] bool is_seekable() const;
    /// Fills `bytes` from a sample on. Threads may call it at the same time.
    void read(std::uint64_t first_sample, std::span<std::byte> bytes) const;

    /// Reads on from where the last such call stopped, which may be inside a sample. It returns
    /// the count, which is zero if no data came within `timeout`, or nothing at the end.
    std::optional<std::size_t> read_next(std::span<std::byte> bytes,
                                         std::chrono::milliseconds timeout);
    /// Like `read_next`, but appends whole samples to `numbers`, at a full scale of 1. Returns
    /// false at the end of the recording.
    bool append_next(std::vector<float>& numbers, std::chrono::milliseconds timeout);
    bool append_next(std::vector<double>& numbers, std::chrono::milliseconds timeout);

    /// The overflows so far, from the `first` on. Each is listed before `read_next` gives the
    /// sample that follows it. Any thread may call it at any time.
    [[nodiscard]] std::vector<Overflow> overflows(std::size_t first = 0) const;
    // These three know of all the samples that `read_next` has given. Any thread may call them.

    /// The sample of the first overflow after `sample`, or UINT64_MAX if there is none so far.
    [[nodiscard]] std::uint64_t next_overflow(std::uint64_t sample) const;
    /// The overflows among the first so many samples.
    [[nodiscard]] std::vector<Overflow> overflows_in(std::uint64_t samples) const;
    /// For a job that has read so many samples: a warning of their overflows, what a radio's driver
    /// has logged, and why the radio stopped if it did.
    [[nodiscard]] std::vector<std::string> stream_warnings(std::uint64_t samples) const;

    /// For the library's own use: the same samples as they are stored, and the corrections that are
    /// left to make. Once `read_next` has begun it gives this recording itself, and none.
    [[nodiscard]] std::pair<Recording&, Corrections> uncorrected();
    /// For the library's own use: all that `read` gives, if it lies in memory so, and else nothing.
    [[nodiscard]] std::span<const std::byte> in_memory() const;

private:
    struct State;
    explicit Recording(std::unique_ptr<State> state);

    std::unique_ptr<State> state_;
};

/// Whether a path starts with "soapy:", and is not that of a file.
bool names_a_radio(const std::filesystem::path& path);

/// The format that a raw file's extension stands for, if any.
std::optional<Format> format_of_extension(const std::filesystem::path& path);

/// The text of a SigMF metadata file for samples that are stored as `info` says.
std::string sigmf_metadata(const RecordingInfo& info, std::string_view description);

struct Annotation {
    std::uint64_t first_sample = 0;
    std::uint64_t samples = 0;
    std::optional<std::pair<double, double>> frequencies;  ///< the lower and upper edges, in hertz
    std::string label;
    std::string comment;
};

/// The text of a SigMF metadata file that has no samples of its own, and describes a recording's.
std::string sigmf_annotations(const RecordingInfo& info, std::vector<Annotation> annotations);

}  // namespace twiddle
