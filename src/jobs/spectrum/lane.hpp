#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/staging.hpp"
#include "jobs/spectrum/chunk_reader.hpp"
#include "jobs/spectrum/lane_plan.hpp"
#include "spectrum/engine.hpp"

namespace twiddle::detail {

/// One thread's way from a recording to its own totals: a queue, and engines. On a GPU one engine takes all the channels. On the CPU
/// there is one for each channel or, to save memory, fewer.
class Lane {
public:
    using Stores = std::span<const std::unique_ptr<ProductStore>>;

    /// A lane that is the only one gets the `pool`.
    Lane(const SpectrumSetup& setup, const RecordingInfo& info, Backend& backend,
         const LanePlan& plan, ThreadPool* pool);

    /// Takes chunks until the reader pauses. There is a store for each engine's width of channels, or none. Channels
    /// that share an engine go into the totals at once, so no other lane may run beside such a one.
    void run(ChunkReader& reader, Stores stores, std::vector<Totals>& totals);
    /// Moves all that it has into the totals of each channel, and waits for its products.
    void hand_over(std::vector<Totals>& totals);

private:
    const SpectrumSetup& setup_;
    std::size_t channels_;
    std::size_t width_;
    ThreadPool* pool_;
    std::shared_ptr<Queue> queue_;
    Staging staging_;
    std::optional<ChannelRows> rows_;
    std::vector<std::unique_ptr<SpectrumEngine>> engines_;
    bool has_frames_ = false;
    QueueCloser closer_;
};

}  // namespace twiddle::detail
