#include "jobs/fft/lines.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/text.hpp"
#include "twiddle/error.hpp"
#include "twiddle/npy.hpp"

namespace twiddle::jobs {
namespace {

using detail::concat;
using detail::quote;

class ArrayReader final : public LineReader {
public:
    ArrayReader(NpyFile file, LineFormat format)
        : LineReader(std::move(format)), file_(std::move(file)) {}

    std::size_t read(std::span<float> numbers, const KeepsReading& /*unused*/) override {
        return read_lines(numbers);
    }
    std::size_t read(std::span<double> numbers, const KeepsReading& /*unused*/) override {
        return read_lines(numbers);
    }

private:
    template <class Real>
    std::size_t read_lines(std::span<Real> numbers) {
        const std::size_t length = format().length();
        const std::size_t lines = std::min(numbers.size() / format().numbers(),
                                           (file_.shape().size() - position_) / length);
        file_.read(position_, numbers.first(lines * format().numbers()));
        position_ += lines * length;
        return lines;
    }

    NpyFile file_;
    std::uint64_t position_ = 0;
};

class RecordingReader final : public LineReader {
public:
    RecordingReader(Recording recording, LineFormat format)
        : LineReader(std::move(format)), recording_(std::move(recording)) {
        if (recording_.info().captures.size() > 1) {
            warn(quote(recording_.info().name) + " has retunes or gaps, and rows may span them");
        }
    }

    std::size_t read(std::span<float> numbers, const KeepsReading& keeps_reading) override {
        return read_lines(numbers, keeps_reading);
    }
    std::size_t read(std::span<double> numbers, const KeepsReading& keeps_reading) override {
        return read_lines(numbers, keeps_reading);
    }

    [[nodiscard]] std::vector<std::string> warnings() const override {
        std::vector<std::string> texts = recording_.stream_warnings(samples_read());
        std::ranges::copy(LineReader::warnings(), std::back_inserter(texts));
        return texts;
    }
    [[nodiscard]] std::vector<Overflow> overflows() const override {
        return recording_.overflows_in(samples_read());
    }

private:
    [[nodiscard]] std::uint64_t samples_read() const {
        return bytes_read_ / recording_.info().stride();
    }

    /// Removes each row that an overflow cuts short from the bytes that are `filled`, and returns
    /// how many are left. `checked` is the end of the rows that are known to be whole.
    std::size_t drop_broken_rows(std::size_t& checked, std::size_t filled) {
        const std::size_t stride = recording_.info().stride();
        const std::size_t length = format().length();
        while (true) {
            const std::uint64_t samples = (filled - checked) / stride;
            const std::uint64_t first = (bytes_read_ - (filled - checked)) / stride;
            const std::uint64_t unbroken =
                std::min(samples, recording_.next_overflow(first) - first);
            checked += unbroken / length * length * stride;
            if (unbroken == samples) {
                return filled;
            }
            const std::size_t broken = unbroken % length * stride;
            std::shift_left(stored_.data() + checked, stored_.data() + filled,
                            static_cast<std::ptrdiff_t>(broken));
            filled -= broken;
        }
    }

    /// Reads up to this many whole rows into `stored_`.
    void read_rows(std::size_t rows, std::size_t row_bytes, const KeepsReading& keeps_reading) {
        stored_.resize(rows * row_bytes);
        std::size_t filled = 0;
        std::size_t checked = 0;
        bool has_ended = false;
        while (filled < stored_.size() && !has_ended && keeps_reading()) {
            const auto count = recording_.read_next(std::span{stored_}.subspan(filled),
                                                    std::chrono::milliseconds{50});
            has_ended = !count;
            bytes_read_ += count.value_or(0);
            filled = drop_broken_rows(checked, filled + count.value_or(0));
        }
        stored_.resize(filled / row_bytes * row_bytes);
        if (!format().is_stream && !has_ended && filled < rows * row_bytes) {
            return;  // The caller has stopped it, and reports that.
        }
        const RecordingInfo& info = recording_.info();
        if (!any_rows_ && stored_.empty() && !overflows().empty()) {
            throw FileError(concat("every row of ", quote(info.name),
                                   " would span an overflow; use a smaller `length` or a lower "
                                   "`sample_rate`"));
        }
        if (!any_rows_ && stored_.empty()) {
            throw FileError(concat(quote(info.name), " has ", filled / info.stride(),
                                   " samples, fewer than the ", format().length(),
                                   " of one row; use a smaller `length`"));
        }
        any_rows_ = true;
        if (filled != stored_.size()) {
            warn(concat("the last ", (filled - stored_.size()) / info.stride(), " samples of ",
                        quote(info.name), " do not fill a row and are left out"));
        }
    }

    template <class Real>
    std::size_t read_lines(std::span<Real> numbers, const KeepsReading& keeps_reading) {
        const RecordingInfo& info = recording_.info();
        const std::size_t row_bytes = format().length() * info.stride();
        const std::size_t row_numbers = format().numbers() * info.channels;
        read_rows(numbers.size() / row_numbers, row_bytes, keeps_reading);
        const std::size_t rows = stored_.size() / row_bytes;
        decode_samples(info.format, stored_, numbers.first(rows * row_numbers));

        const std::size_t parts = info.format.components();
        for (std::size_t row = 0; info.channels > 1 && row < rows; ++row) {
            const std::span<Real> lines = numbers.subspan(row * row_numbers, row_numbers);
            const std::vector<Real> interleaved(lines.begin(), lines.end());
            for (std::size_t index = 0; index < row_numbers; ++index) {
                const std::size_t sample = index / parts / info.channels;
                const std::size_t channel = index / parts % info.channels;
                lines[channel * format().numbers() + sample * parts + index % parts] =
                    interleaved[index];
            }
        }
        return rows * info.channels;
    }

    Recording recording_;
    std::vector<std::byte> stored_;
    std::uint64_t bytes_read_ = 0;
    bool any_rows_ = false;
};

}  // namespace

std::unique_ptr<LineReader> read_array(const std::filesystem::path& path) {
    NpyFile file{path};
    LineFormat format{
        path.string(), file.shape(), false, file.type().is_complex(), !file.type().is_single(),
        {path}};
    return std::make_unique<ArrayReader>(std::move(file), std::move(format));
}

std::unique_ptr<LineReader> cut_recording(Recording recording, std::optional<std::size_t> length) {
    const RecordingInfo& info = recording.info();
    if (!length && !info.samples) {
        throw ArgumentError("a stream must be cut into rows; give `length`");
    }
    std::vector<std::size_t> extents;
    if (length) {
        extents.push_back(info.samples.value_or(0) / *length);
    }
    if (info.channels > 1) {
        extents.push_back(info.channels);
    }
    extents.push_back(length.value_or(info.samples.value_or(0)));
    const bool is_double = !info.format.fits_a_float();
    LineFormat format{info.name, Shape{extents}, !info.samples, info.format.is_complex,
                      is_double, info.files,     info.channels};
    return std::make_unique<RecordingReader>(std::move(recording), std::move(format));
}

}  // namespace twiddle::jobs
