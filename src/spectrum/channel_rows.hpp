#pragma once

#include <cstddef>

#include "core/scratch.hpp"
#include "pipeline/runner.hpp"

namespace twiddle::detail {

/// Interleaved channels as a row for each. Taking them all apart at once reads each cache line
/// once, where reading a frame of each in turn would read it for every channel.
class ChannelRows {
public:
    ChannelRows(const pipeline::Target& target, std::size_t channels, std::size_t sample_bytes)
        : target_(target),
          channels_(channels),
          sample_bytes_(sample_bytes),
          rows_(target.backend, target.queue) {}

    /// Queues a copy of the whole piece, and returns it as a piece with rows. That lasts until the
    /// next call.
    pipeline::StoredPiece split(const pipeline::StoredPiece& interleaved);

private:
    void split_on_cpu(const std::byte* interleaved, std::size_t samples, std::size_t pitch);

    pipeline::Target target_;
    std::size_t channels_;
    std::size_t sample_bytes_;
    Scratch rows_;
};

/// Each row has so many `samples`, and a `pitch` of samples. A build has it from spectrum/gpu or,
/// without CUDA, from no_cuda.cpp.
void split_on_gpu(Queue& queue, const std::byte* interleaved, std::byte* rows, std::size_t channels,
                  std::size_t sample_bytes, std::size_t samples, std::size_t pitch);

}  // namespace twiddle::detail
