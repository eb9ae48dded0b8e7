#include "jobs/spectrum/captures.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <regex>
#include <utility>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::detail {

namespace fs = std::filesystem;

/// Passes a stream on, and keeps its bytes until they are let go.
class StreamHistory final : public SampleStream {
public:
    explicit StreamHistory(Recording& stream) : stream_(stream), stride_(stream.info().stride()) {}

    std::optional<std::size_t> read_next(std::span<std::byte> bytes,
                                         std::chrono::milliseconds timeout) override {
        const std::optional<std::size_t> count = stream_.read_next(bytes, timeout);
        const std::scoped_lock lock{mutex_};
        if (const std::span fresh = bytes.first(count.value_or(0)); !fresh.empty()) {
            pieces_.emplace(end_, std::vector(fresh.begin(), fresh.end()));
            end_ += fresh.size();
        }
        // This acts only while no frame is being tested, as in a long run of NaNs.
        drop_before(end_ - std::min(end_, 2 * SaveOptions::max_history));
        return count;
    }

    [[nodiscard]] std::vector<Overflow> overflows(std::size_t first) const override {
        return stream_.overflows(first);
    }

    /// The first sample that it has, and the end of the last.
    std::pair<std::uint64_t, std::uint64_t> range() {
        const std::scoped_lock lock{mutex_};
        return {divide_up(pieces_.empty() ? end_ : pieces_.begin()->first, stride_),
                end_ / stride_};
    }

    void read(std::uint64_t sample, std::span<std::byte> bytes) {
        const std::scoped_lock lock{mutex_};
        std::uint64_t place = sample * stride_;
        auto piece = pieces_.upper_bound(place);
        if (piece == pieces_.begin()) {
            throw FileError("the stream has got too far ahead of its captures");
        }
        for (--piece; !bytes.empty(); ++piece) {
            const std::span rest = std::span{piece->second}.subspan(place - piece->first);
            const std::size_t count = std::min(rest.size(), bytes.size());
            std::ranges::copy(rest.first(count), bytes.begin());
            bytes = bytes.subspan(count);
            place += count;
        }
    }

    void let_go(std::uint64_t before_sample) {
        const std::scoped_lock lock{mutex_};
        drop_before(std::min(before_sample, end_ / stride_) * stride_);
    }

private:
    void drop_before(std::uint64_t place) {
        while (!pieces_.empty() &&
               pieces_.begin()->first + pieces_.begin()->second.size() <= place) {
            pieces_.erase(pieces_.begin());
        }
    }

    Recording& stream_;
    std::size_t stride_;
    std::mutex mutex_;                                        // guards all below
    std::map<std::uint64_t, std::vector<std::byte>> pieces_;  // by their places, in bytes
    std::uint64_t end_ = 0;
};

namespace {

// What the metadata may take, for each file and for each of its captures.
constexpr std::uint64_t file_metadata = 4096;
constexpr std::uint64_t capture_metadata = 512;

std::uint64_t samples_in(const RecordingInfo& info, double seconds) {
    if (!info.sample_rate) {
        throw ArgumentError(concat("`capture` needs the sample rate of ", quote(info.name),
                                   "; give `sample_rate`"));
    }
    if (std::isnan(seconds) || seconds < 0) {
        throw ArgumentError("the times before and after a violation must be at least zero");
    }
    return static_cast<std::uint64_t>(std::min(std::round(seconds * *info.sample_rate), 0x1p50));
}

std::string full_folder(const SaveOptions& options) {
    return concat(quote(options.folder.string()), " has reached its `capture_limit` of ",
                  options.limit, " bytes");
}

}  // namespace

CaptureWriter::CaptureWriter(Recording& recording, const SaveOptions& options,
                             std::uint64_t frame_samples,
                             std::function<void(const std::string&)> warn)
    : recording_(recording),
      info_(recording.info()),
      options_(options),
      warn_(std::move(warn)),
      before_(samples_in(info_, options.before)),
      after_(samples_in(info_, options.after)) {
    if (!recording.is_seekable()) {
        if (before_ + frame_samples > SaveOptions::max_history / info_.stride()) {
            throw ArgumentError(
                concat("to capture from a stream, one frame and the time `before` "
                       "it may take at most ",
                       SaveOptions::max_history / mebibyte, " MiB"));
        }
        auto history = std::make_unique<StreamHistory>(recording);
        history_ = history.get();
        remembered_.emplace(info_, std::move(history));
    }
    folder_.make(options.folder / "");
    std::error_code error;
    const std::regex own{R"(violation-(\d{1,15})\.sigmf-(data|meta))"};
    for (const fs::directory_entry& entry : fs::directory_iterator{options.folder, error}) {
        const std::string name = entry.path().filename().string();
        if (std::smatch found; std::regex_match(name, found, own)) {
            number_ = std::max<std::size_t>(number_, std::stoull(found[1]) + 1);
            std::error_code unknown;
            const std::uint64_t size = entry.file_size(unknown);
            bytes_ += unknown ? 0 : size;
        }
    }
    if (error) {
        throw FileError(concat("cannot use ", quote(options.folder.string()),
                               " as a folder: ", error.message()));
    }
    // A folder that cannot be written fails now, and not at the first violation.
    output_.path = options.folder / "violation.sigmf-data";
    const OutputFile trial{destination_.numbered(number_, 0)};
}

void CaptureWriter::add(std::uint64_t first, std::uint64_t end) {
    if (has_given_up_) {
        return;
    }
    first -= std::min(first, before_);
    end += after_;
    for (auto next = wanted_.upper_bound(end);
         next != wanted_.begin() && std::prev(next)->second >= first;) {
        const auto touched = std::prev(next);
        first = std::min(first, touched->first);
        end = std::max(end, touched->second);
        wanted_.erase(touched);
    }
    wanted_.emplace(first, end);
}

void CaptureWriter::advance(std::uint64_t sample) {
    const std::uint64_t settled = sample - std::min(sample, before_);
    try {
        write_ready(settled);
    } catch (const FileError& error) {
        if (sink_) {
            position_ = ranges_.back().first;  // The open capture is discarded.
        }
        sink_.reset();
        give_up(error.what());
    }
    std::ranges::for_each(std::exchange(saved_.warnings, {}), warn_);
    if (history_ != nullptr) {
        history_->let_go(sink_ ? std::min(settled, position_) : settled);
    }
}

void CaptureWriter::write_ready(std::uint64_t settled) {
    const auto [oldest, newest] = history_ != nullptr
                                      ? history_->range()
                                      : std::pair{std::uint64_t{0}, info_.samples.value_or(0)};
    const bool is_last = settled >= UINT64_MAX - before_;
    while (!wanted_.empty() && wanted_.begin()->first <= settled) {
        const auto [first, end] = *wanted_.begin();
        if (!sink_) {
            if (oldest > first) {
                saved_.warnings.push_back(concat(
                    "the stream got too far ahead of the test of its frames, so the samples from ",
                    info_.elapsed(first), " to ", info_.elapsed(oldest), " s are not captured"));
            }
            if (oldest >= end) {
                wanted_.erase(wanted_.begin());
                continue;
            }
            open(std::max(first, oldest));
        }
        if (sink_) {
            write_to(std::min(end, newest));
        }
        if (has_given_up_ || (!is_last && (position_ < end || end >= settled))) {
            return;
        }
        close();
        wanted_.erase(wanted_.begin());
    }
}

void CaptureWriter::open(std::uint64_t first) {
    bytes_ += file_metadata;
    position_ = first;
    if (bytes_ + capture_metadata + info_.stride() > options_.limit) {
        give_up(full_folder(options_));
        return;
    }
    RecordingInfo own;
    own.format = info_.format;
    own.channels = info_.channels;
    own.sample_rate = info_.sample_rate;
    sink_.emplace(destination_, destination_.numbered(number_, 0), number_, own);
    ++number_;
    ranges_.resize(saved_.outputs.size());
    ranges_.emplace_back(first, first);
}

std::uint64_t CaptureWriter::follow_input(bool is_first) {
    const auto after =
        std::ranges::upper_bound(info_.captures, position_, {}, &Capture::first_sample);
    if (is_first || std::prev(after)->first_sample == position_ ||
        recording_.next_overflow(position_ - 1) == position_) {
        bytes_ += capture_metadata;
        sink_.value().begin_capture(position_, std::prev(after)->center);
    }
    return std::min(after != info_.captures.end() ? after->first_sample : UINT64_MAX,
                    recording_.next_overflow(position_));
}

void CaptureWriter::write_to(std::uint64_t end) {
    const std::size_t stride = info_.stride();
    std::vector<std::byte> piece;
    while (position_ < end) {
        const std::uint64_t room =
            (options_.limit - std::min(options_.limit, bytes_ + capture_metadata)) / stride;
        if (room == 0) {
            close();
            give_up(full_folder(options_));
            return;
        }
        const std::uint64_t stop = std::min(end, follow_input(position_ == ranges_.back().first));
        piece.resize(std::min({stop - position_, room, divide_up(mebibyte, stride)}) * stride);
        history_ != nullptr ? history_->read(position_, piece) : recording_.read(position_, piece);
        sink_.value().write(piece, info_.format);
        position_ += piece.size() / stride;
        bytes_ += piece.size();
    }
}

void CaptureWriter::close() {
    ranges_.back().second = position_;
    sink_.value().close("The samples around a violation");
    sink_.reset();
}

void CaptureWriter::give_up(const std::string& why) {
    has_given_up_ = true;
    wanted_.clear();
    saved_.warnings.push_back(
        concat("no more is captured from ", info_.elapsed(position_), " s on, since ", why));
}

void CaptureWriter::finish(Violations& violations) {
    advance(UINT64_MAX);
    ranges_.resize(saved_.outputs.size());
    violations.captures = ranges_.size();
    for (Violation& violation : violations.listed) {
        const auto found = std::ranges::upper_bound(
            ranges_, violation.first_sample, {}, &std::pair<std::uint64_t, std::uint64_t>::second);
        if (found != ranges_.end() && found->first <= violation.first_sample) {
            violation.capture = saved_.outputs.begin()[found - ranges_.begin()].info.files.back();
        }
    }
}

}  // namespace twiddle::detail
