// Takes one channel out of a recording's samples, and puts it on a device.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include "twiddle/device.hpp"
#include "twiddle/recording.hpp"

namespace twiddle::jobs {

/// What it returns is valid until its next call.
class ChannelFeed {
public:
    ChannelFeed(const Device& device, const RecordingInfo& info)
        : device_(device), sample_bytes_(info.format.sample_bytes()), stride_(info.stride()) {}

    std::span<const std::byte> channel_of(std::span<const std::byte> samples, std::size_t channel) {
        if (sample_bytes_ == stride_) {
            return samples;
        }
        one_channel_.resize(samples.size() / stride_ * sample_bytes_);
        for (std::size_t index = 0; index < samples.size() / stride_; ++index) {
            std::memcpy(&one_channel_[index * sample_bytes_],
                        &samples[index * stride_ + channel * sample_bytes_], sample_bytes_);
        }
        return one_channel_;
    }

    View<const std::byte> on_device(std::span<const std::byte> samples, std::size_t channel) {
        samples = channel_of(samples, channel);
        if (!device_.is_gpu()) {
            return device_.wrap(samples.data(), {samples.size()});
        }
        if (samples.size() > card_bytes_) {
            card_bytes_ = samples.size() + samples.size() / 4;
            on_card_ = device_.allocate<std::byte>({card_bytes_});
        }
        const View<std::byte> view = on_card_.rows(0, samples.size());
        device_.upload(samples, view);
        return view;
    }

private:
    Device device_;
    std::size_t sample_bytes_;
    std::size_t stride_;
    std::vector<std::byte> one_channel_;
    std::size_t card_bytes_ = 0;
    Buffer<std::byte> on_card_;
};

}  // namespace twiddle::jobs
