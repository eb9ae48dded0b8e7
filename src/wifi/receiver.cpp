// Each channel has a tuner, a spur canceller and a decoder of its own. Their frames are then put in
// order, without the ghosts that a frame leaves on the channels that overlap its own.
#include <algorithm>
#include <cmath>
#include <deque>
#include <tuple>

#include "core/cpu_backend.hpp"
#include "core/exclusive.hpp"
#include "modem/receiver/packet_stream.hpp"
#include "twiddle/wifi.hpp"
#include "wifi/channels.hpp"
#include "wifi/decoder.hpp"
#include "wifi/spur_canceller.hpp"

namespace twiddle {
namespace {

using namespace wifi;

/// What one channel found after one preamble. It starts at a sample of the recording.
struct ChannelFrame : Decoder::Result {
    double channel_offset = 0;

    [[nodiscard]] bool has_good_frame() const {
        return std::ranges::count(frames, WifiStatus::ok, &WifiFrame::status) != 0;
    }

    /// For a frame at about the same time.
    [[nodiscard]] bool is_ghost_of(const ChannelFrame& other) const {
        const auto rank = [](const ChannelFrame& each) {
            return std::tuple{each.has_good_frame(), each.fit, each.channel_offset};
        };
        // A frame can pass its check on two channels only if they are within a carrier offset.
        const double reach = (has_good_frame() ? 0.1 : 1.1) * nominal_rate;
        const double distance = std::abs(channel_offset - other.channel_offset);
        return distance > 0 && distance < reach && rank(*this) < rank(other);
    }
};

class ChannelReceiver {
public:
    ChannelReceiver(const Device& cpu, const WifiReceiverOptions& options, const Channel& channel)
        : cpu_(cpu),
          center_(options.center),
          offset_(channel.offset),
          ratio_(options.sample_rate / channel.rate),
          decoder_(channel.rate, detail::pool_of(*cpu.backend()).size()),
          stream_(decoder_, detail::pool_of(*cpu.backend())) {
        if (channel.tuner) {
            tuner_.emplace(cpu, *channel.tuner);
        }
    }

    void add(std::span<const Sample> samples) {
        if (!tuner_) {
            stream_.add(canceller_.push(samples), results_);
            return;
        }
        add_tuned(samples.size(), [&](const View<Sample>& output) {
            return tuner_->push(cpu_.wrap(samples.data(), {samples.size()}), output);
        });
    }

    void finish() {
        if (tuner_) {
            add_tuned(0, [&](const View<Sample>& output) { return tuner_->flush(output); });
        }
        stream_.add(canceller_.finish(), results_);
        stream_.finish(results_);
    }

    /// No later frame starts before this sample of the recording.
    [[nodiscard]] double horizon() const { return static_cast<double>(stream_.horizon()) * ratio_; }

    void move_frames_to(std::vector<ChannelFrame>& found) {
        for (Decoder::Result& result : results_) {
            result.start = static_cast<std::uint64_t>(
                std::llround(static_cast<double>(result.start) * ratio_));
            for (WifiFrame& frame : result.frames) {
                frame.start = result.start;
                frame.center = center_ + (frame.swapped_iq ? -offset_ : offset_);
            }
            found.push_back({std::move(result), offset_});
        }
        results_.clear();
    }

private:
    template <class Write>
    void add_tuned(std::size_t samples, const Write& write) {
        tuned_.resize(std::max(tuned_.size(), tuner_->max_outputs(samples) + 1));
        const std::size_t count = write(cpu_.wrap(tuned_.data(), {tuned_.size()}));
        pieces_.for_each(std::span{tuned_}.first(count),
                         [&](auto piece) { stream_.add(canceller_.push(piece), results_); });
    }

    Device cpu_;
    double center_;
    double offset_;
    double ratio_;  // of the recording's rate to the channel's
    std::optional<Tuner> tuner_;
    std::vector<Sample> tuned_;
    modem::FinitePieces pieces_{detail::pool_of(*cpu_.backend())};
    SpurCanceller canceller_;
    Decoder decoder_;
    modem::PacketStream<Decoder> stream_;
    std::vector<Decoder::Result> results_;
};

}  // namespace

std::string_view to_string(WifiStatus status) {
    constexpr auto names = std::to_array<std::string_view>(
        {"ok", "bad-check", "bad-header", "high-throughput", "cut-short"});
    return names.at(static_cast<std::size_t>(status));
}

struct WifiReceiver::State {
    static constexpr const char* name = "WifiReceiver";

    explicit State(const WifiReceiverOptions& given)
        : options(given), channels(choose_channels(given)), cpu(Device::cpu(given.threads)) {
        restart();
    }

    void restart() {
        receivers.clear();
        for (const Channel& channel : channels) {
            receivers.emplace_back(cpu, options, channel);
        }
        found.clear();
        released = 0;
    }

    template <class Call>
    void for_each_receiver(const Call& call) {
        if (receivers.size() == 1) {
            call(receivers.front());  // It has the threads to itself.
        } else {
            detail::pool_of(*cpu.backend())
                .for_each(receivers.size(),
                          [&](std::size_t index, unsigned) { call(receivers[index]); });
        }
        for (ChannelReceiver& receiver : receivers) {
            receiver.move_frames_to(found);
        }
    }

    /// Appends the frames that no frame from `horizon` on can precede or show to be a ghost.
    void release(double horizon, std::vector<WifiFrame>& frames) {
        const double near =
            receivers.size() == 1 ? 0 : signal_start * options.sample_rate / nominal_rate;
        const auto start_of = [](const ChannelFrame& each) {
            return static_cast<double>(each.start);
        };
        std::ranges::stable_sort(found, {}, [](const ChannelFrame& each) {
            return std::pair{each.start, each.channel_offset};
        });
        const auto from = [&](double start) {
            return std::ranges::lower_bound(found, start, {}, start_of);
        };
        for (; released < found.size() && start_of(found[released]) + near < horizon; ++released) {
            const ChannelFrame& next = found[released];
            if (std::none_of(from(start_of(next) - near), from(start_of(next) + near),
                             [&](const ChannelFrame& other) { return next.is_ghost_of(other); })) {
                frames.insert(frames.end(), next.frames.begin(), next.frames.end());
            }
        }
        const auto needed = from(horizon - 2 * near);
        released -= static_cast<std::size_t>(needed - found.begin());
        found.erase(found.begin(), needed);
    }

    std::atomic_flag busy;
    WifiReceiverOptions options;
    std::vector<Channel> channels;
    Device cpu;
    std::deque<ChannelReceiver> receivers;
    modem::FinitePieces pieces{detail::pool_of(*cpu.backend())};
    std::vector<ChannelFrame> found;
    std::size_t released = 0;  // of them
};

WifiReceiver::WifiReceiver(const WifiReceiverOptions& options)
    : state_(std::make_unique<State>(options)) {}
WifiReceiver::WifiReceiver(WifiReceiver&& other) noexcept = default;
WifiReceiver& WifiReceiver::operator=(WifiReceiver&& other) noexcept = default;
WifiReceiver::~WifiReceiver() = default;

std::vector<double> WifiReceiver::channels() const {
    const State& state = detail::alive(state_);
    std::vector<double> centers;
    for (const Channel& channel : state.channels) {
        centers.push_back(state.options.center + channel.offset);
    }
    return centers;
}

std::vector<WifiFrame> WifiReceiver::push(std::span<const Sample> samples) {
    const detail::Exclusive state{state_};
    std::vector<WifiFrame> frames;
    state->pieces.for_each(samples, [&](std::span<const Sample> piece) {
        state->for_each_receiver([&](ChannelReceiver& receiver) { receiver.add(piece); });
        state->release(
            std::ranges::min_element(state->receivers, {}, &ChannelReceiver::horizon)->horizon(),
            frames);
    });
    return frames;
}

std::vector<WifiFrame> WifiReceiver::finish() {
    const detail::Exclusive state{state_};
    std::vector<WifiFrame> frames;
    state->for_each_receiver([](ChannelReceiver& receiver) { receiver.finish(); });
    state->release(INFINITY, frames);
    state->restart();
    return frames;
}

}  // namespace twiddle
