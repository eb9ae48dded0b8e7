// Brings the powers of every frame to the host, for the measurements that need frames in order.
#pragma once

#include <cstddef>
#include <functional>

#include "pipeline/runner.hpp"
#include "spectrum/setup.hpp"
#include "twiddle/detail/stages/store.hpp"

namespace twiddle::detail {

class FramePowers {
public:
    using Sink = stages::Store<float>;
    /// The channel counts among those of the engine. A frame starts at its index times the hop.
    using Take = std::function<void(std::size_t channel, FrameBlock block)>;

    /// The setup must outlive it.
    FramePowers(const SpectrumSetup& setup, const pipeline::Target& target, std::size_t channels);

    /// The most frames that one run may have.
    [[nodiscard]] std::size_t batch() const { return batch_; }
    /// Points a list's sink at these frames, before they run.
    void prepare(Sink& sink, pipeline::Frames frames);
    /// Waits for those frames, and gives `take` each run of them that the list has not skipped.
    void deliver(pipeline::Frames frames, const Take& take);

private:
    [[nodiscard]] std::size_t bytes_of(std::size_t frames) const {
        return channels_ * frames * setup_.bins * sizeof(float);
    }

    const SpectrumSetup& setup_;
    pipeline::Target target_;
    std::size_t channels_;
    std::size_t batch_;
    Memory powers_;
    Memory pinned_;  // on a GPU
};

}  // namespace twiddle::detail
