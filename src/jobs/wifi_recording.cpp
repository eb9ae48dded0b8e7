#include "twiddle/wifi_recording.hpp"

#include <algorithm>
#include <cmath>

namespace twiddle {

WifiRecordingReceiver::WifiRecordingReceiver(const Recording& recording,
                                             const WifiReceiverOptions& options)
    : recording_(recording), options_(options), retunes_(recording.info().captures) {
    const auto repeats = std::ranges::unique(retunes_, {}, &Capture::center);
    retunes_.erase(repeats.begin(), repeats.end());
    std::ranges::reverse(retunes_);
    // If the capture nearest to the band does not hold it, none does.
    const double middle = options.band ? (options.band->low + options.band->high) / 2 : 0;
    options_.center = std::ranges::min(retunes_, {}, [&](const Capture& capture) {
                          return std::abs(capture.center.value_or(0) - middle);
                      }).center.value_or(0);
    is_off_center_ =
        WifiReceiver{options_}.channels() != std::vector{options_.center} || retunes_.size() > 1;
}

void WifiRecordingReceiver::tune(const Capture& capture) {
    options_.center = capture.center.value_or(0);
    try {
        receiver_.emplace(options_);
    } catch (const ArgumentError&) {
        receiver_.reset();
    }
}

void WifiRecordingReceiver::append(std::vector<WifiFrame> found,
                                   std::vector<WifiFrame>& frames) const {
    for (WifiFrame& frame : found) {
        frame.start += run_start_;
        frames.push_back(std::move(frame));
    }
}

std::vector<WifiFrame> WifiRecordingReceiver::push(std::span<const std::complex<float>> samples) {
    const auto next_retune = [&] {
        return retunes_.empty() ? UINT64_MAX : retunes_.back().first_sample;
    };
    std::vector<WifiFrame> frames;
    while (!samples.empty()) {
        if (next_retune() <= position_ || recording_.next_overflow(position_ - 1) == position_) {
            std::ranges::move(finish(), std::back_inserter(frames));
        }
        for (; next_retune() <= position_; retunes_.pop_back()) {
            tune(retunes_.back());
        }
        const std::uint64_t end = std::min(next_retune(), recording_.next_overflow(position_));
        const std::span run = samples.first(std::min(samples.size(), end - position_));
        if (receiver_) {
            append(receiver_->push(run), frames);
        }
        samples = samples.subspan(run.size());
        position_ += run.size();
    }
    return frames;
}

std::vector<WifiFrame> WifiRecordingReceiver::finish() {
    std::vector<WifiFrame> frames;
    if (receiver_) {
        append(receiver_->finish(), frames);
    }
    run_start_ = position_;
    return frames;
}

}  // namespace twiddle
