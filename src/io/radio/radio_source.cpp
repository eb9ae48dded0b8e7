// A radio as a stream of bytes. A thread reads it into a bounded queue, and measures each loss.
#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <set>
#include <thread>
#include <utility>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "io/radio/radio.hpp"
#include "io/stream_log.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

using detail::concat;
using detail::StreamLog;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::string_view radio_prefix = "soapy:";

double date_now() {
    return Seconds{std::chrono::system_clock::now().time_since_epoch()}.count();
}

/// Finds how many samples are missing before each block. Some drivers report a loss but have no
/// timestamps, some show it only in their timestamps, and some have timestamps that jitter.
class LossMeter {
public:
    explicit LossMeter(double rate) : rate_(rate) {}

    /// `is_reported` says whether the driver has reported a loss since the last block.
    std::uint64_t lost_before(std::size_t samples, std::optional<std::int64_t> nanoseconds,
                              bool is_reported) {
        double jump = NAN;
        if (nanoseconds && last_nanoseconds_) {
            // Unsigned numbers wrap, whatever a driver gives.
            const auto step =
                static_cast<std::int64_t>(static_cast<std::uint64_t>(*nanoseconds) -
                                          static_cast<std::uint64_t>(*last_nanoseconds_));
            jump = std::round(static_cast<double>(step) * 1e-9 * rate_ - last_samples_);
        }
        last_nanoseconds_ = nanoseconds;
        last_samples_ = static_cast<double>(samples);
        has_matched_ = has_matched_ || jump == 0;
        jitters_ = jitters_ || (jump < 0 && !is_reported);

        double lost = 0;
        if (passed_ == 0) {
            first_arrival_ = Clock::now();
            first_samples_ = last_samples_;
        } else if (jump > 0 && !jitters_ && (has_matched_ || is_reported)) {
            lost = jump;
        } else if (is_reported) {
            const double taken =
                first_samples_ + Seconds{Clock::now() - first_arrival_}.count() * rate_;
            lost = std::max(std::round(taken - passed_ - last_samples_), 1.0);
        }
        passed_ += lost + last_samples_;
        return static_cast<std::uint64_t>(std::min(lost, 0x1p50));
    }

private:
    double rate_;
    double passed_ = 0;  // the samples that came or were lost
    Clock::time_point first_arrival_;
    double first_samples_ = 0;
    std::optional<std::int64_t> last_nanoseconds_;
    double last_samples_ = 0;
    bool has_matched_ = false;  // whether a timestamp has been just what the samples predict
    bool jitters_ = false;
};

class RadioSource final : public Source {
public:
    RadioSource(std::string name, std::unique_ptr<Radio> radio, double rate, std::size_t stride,
                std::shared_ptr<StreamLog> log)
        : Source(std::move(name)),
          radio_(std::move(radio)),
          rate_(rate),
          stride_(stride),
          log_(std::move(log)) {}

    [[nodiscard]] std::optional<std::uint64_t> size() const override { return std::nullopt; }
    [[nodiscard]] bool is_seekable() const override { return false; }

    bool wait(std::chrono::milliseconds timeout) override {
        start();
        std::unique_lock lock{mutex_};
        return changed_.wait_for(lock, timeout, [&] {
            return taken_ < current_.size() || !pieces_.empty() || failure_;
        });
    }

    std::size_t read_some(std::uint64_t /*offset*/, std::span<std::byte> bytes) override {
        if (taken_ == current_.size() && !fetch()) {
            return 0;
        }
        const std::size_t count = std::min(bytes.size(), current_.size() - taken_);
        std::copy_n(current_.data() + taken_, count, bytes.data());
        taken_ += count;
        given_ += count;
        return count;
    }

private:
    static constexpr std::size_t queue_bytes = 64 * detail::mebibyte;

    struct Piece {
        std::uint64_t lost;  ///< the samples that are missing before it
        std::vector<std::byte> bytes;
    };

    void start() {
        if (thread_.joinable()) {
            return;
        }
        thread_ = std::jthread{[this](const std::stop_token& stop) {
            try {
                receive(stop);
            } catch (const std::exception& error) {
                const std::scoped_lock lock{mutex_};
                failure_ = error.what();
                changed_.notify_all();
            }
        }};
    }

    /// Moves on to the next piece, and returns false if the radio has failed and there is none.
    bool fetch() {
        start();
        std::unique_lock lock{mutex_};
        changed_.wait(lock, [&] { return !pieces_.empty() || failure_; });
        if (pieces_.empty()) {
            report_end(*failure_);
            return false;
        }
        if (const std::uint64_t lost = pieces_.front().lost; lost != 0) {
            log_->add({given_ / stride_, static_cast<double>(lost) / rate_});
        }
        current_ = std::move(pieces_.front().bytes);
        pieces_.pop_front();
        queued_ -= current_.size();
        taken_ = 0;
        return true;
    }

    void report_end(const std::string& failure) {
        if (given_ == 0) {
            throw FileError(concat(name(), " gave no samples, since ", failure,
                                   "; check its cable and its settings"));
        }
        if (!std::exchange(has_reported_end_, true)) {
            const std::uint64_t samples = given_ / stride_;
            log_->warn(concat(name(), " stopped after ", static_cast<double>(samples) / rate_,
                              " s of samples, since ", failure,
                              "; the results end there, so check that it is still plugged in"));
        }
    }

    // The functions below run on the thread.

    void receive(const std::stop_token& stop) {
        constexpr std::chrono::milliseconds timeout{100};
        // Most drivers show that their radio is unplugged only by giving nothing.
        const Seconds longest_silence{
            3 + std::round(2 * static_cast<double>(radio_->block_samples()) / rate_)};
        LossMeter meter{rate_};
        Seconds silence{0};
        bool is_reported = false;
        for (bool is_first = true; !stop.stop_requested();) {
            const Clock::time_point asked = Clock::now();
            const Radio::Block block = radio_->read(timeout);
            pass_messages_on();
            is_reported = is_reported || block.is_loss;
            if (const std::size_t samples = block.bytes.size() / stride_; samples != 0) {
                if (std::exchange(is_first, false)) {
                    log_->set_start_time(date_now() - static_cast<double>(samples) / rate_);
                }
                queue(block.bytes, meter.lost_before(samples, block.nanoseconds,
                                                     std::exchange(is_reported, false)));
                silence = {};
                continue;
            }
            // Some drivers do not wait. Time for which the program was suspended does not count.
            std::this_thread::sleep_until(asked + std::chrono::microseconds{200});
            silence += std::min<Seconds>(Clock::now() - asked, 5 * timeout);
            if (silence > longest_silence) {
                throw FileError(concat("nothing came for ", longest_silence.count(), " s"));
            }
        }
    }

    void pass_messages_on() {
        constexpr std::size_t most_messages = 8;
        for (const std::string& text : radio_->take_messages()) {
            if (messages_.size() < most_messages && messages_.insert(text).second) {
                log_->warn("SoapySDR says " + detail::quote(text));
            }
        }
    }

    /// Once the queue is full, blocks are dropped until it is half empty, so that losses are few
    /// and the runs between them are long.
    void queue(std::span<const std::byte> bytes, std::uint64_t lost) {
        constexpr std::size_t short_piece = 64 * detail::kibibyte;
        const std::scoped_lock lock{mutex_};
        if (queued_ >= (dropped_ != 0 ? queue_bytes / 2 : queue_bytes)) {
            dropped_ += lost + bytes.size() / stride_;
            return;
        }
        lost += std::exchange(dropped_, 0);
        if (lost != 0 || pieces_.empty() || pieces_.back().bytes.size() >= short_piece) {
            pieces_.push_back({lost, {}});
        }
        std::vector<std::byte>& last = pieces_.back().bytes;
        last.insert(last.end(), bytes.begin(), bytes.end());
        queued_ += bytes.size();
        changed_.notify_all();
    }

    std::unique_ptr<Radio> radio_;
    double rate_;
    std::size_t stride_;
    std::shared_ptr<StreamLog> log_;

    // The reader's own.
    std::vector<std::byte> current_;
    std::size_t taken_ = 0;  // of the current piece
    std::uint64_t given_ = 0;
    bool has_reported_end_ = false;

    // The thread's own.
    std::set<std::string> messages_;
    std::uint64_t dropped_ = 0;  // the samples since the last that was queued

    std::mutex mutex_;  // guards the next four
    std::condition_variable changed_;
    std::deque<Piece> pieces_;
    std::size_t queued_ = 0;
    std::optional<std::string> failure_;

    std::jthread thread_;
};

}  // namespace

void read_radio(const std::filesystem::path& path, const RecordingOptions& options,
                Layout& layout) {
    const std::string name = detail::quote(path.string());
    if (!options.dataset.empty()) {
        throw FileError(name + " is a radio; leave out `dataset`");
    }
    std::unique_ptr<Radio> radio =
        open_soapy(path.string().substr(radio_prefix.size()), name, options, layout);
    for (const std::string& text : radio->take_messages()) {
        layout.warnings.push_back("SoapySDR says " + detail::quote(text));
    }
    layout.start_time = date_now();
    layout.log = std::make_shared<StreamLog>();
    layout.samples = std::make_unique<RadioSource>(
        name, std::move(radio), layout.sample_rate.value.value(),
        layout.format.value.value().sample_bytes() * options.channels.value_or(1), layout.log);
}

}  // namespace twiddle::io

bool twiddle::is_radio_name(const std::filesystem::path& path) {
    std::error_code ignored;
    return path.native().starts_with(io::radio_prefix) && !std::filesystem::exists(path, ignored);
}
