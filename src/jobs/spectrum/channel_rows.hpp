#pragma once

#include <cstddef>

#include "core/backend.hpp"
#include "core/thread_pool.hpp"
#include "twiddle/recording.hpp"

namespace twiddle::detail {

/// A chunk's interleaved channels as a row for each. Taking them all apart at once reads each
/// cache line once, where reading a frame of each in turn would read it for every channel.
class ChannelRows {
public:
    ChannelRows(const RecordingInfo& info, std::size_t most_samples);

    /// `samples` counts those of one channel.
    void fill(const std::byte* interleaved, std::size_t samples, ThreadPool* pool);
    [[nodiscard]] const std::byte* row(std::size_t channel) const {
        return rows_.get() + channel * pitch_;
    }

private:
    std::size_t channels_;
    std::size_t sample_bytes_;
    std::size_t pitch_;
    Memory rows_;
};

}  // namespace twiddle::detail
