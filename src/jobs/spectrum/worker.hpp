#pragma once

#include <memory>
#include <vector>

#include "core/staging.hpp"
#include "jobs/spectrum/chunk_reader.hpp"
#include "jobs/spectrum/turnstile.hpp"
#include "jobs/spectrum/worker_plan.hpp"
#include "spectrum/engine.hpp"

namespace twiddle::detail {

/// Where all the workers' frames go, in the order of their chunks.
struct FrameOutlet {
    FramePowers::Take take;
    Turnstile turnstile{};
};

/// One thread's way from a recording to its own totals: a queue and an engine.
class ChunkWorker {
public:
    using Stores = std::span<const std::unique_ptr<ProductStore>>;

    /// A worker that is the only one gets the `pool`.
    ChunkWorker(const SpectrumSetup& setup, const RecordingInfo& info, Backend& backend,
                const WorkerPlan& plan, ThreadPool* pool);

    /// Takes chunks until the reader pauses. There is a store for each width of channels, or none.
    /// Channels that take turns go into the totals at once.
    void run(ChunkReader& reader, Stores stores, std::vector<Totals>& totals, FrameOutlet& outlet);
    /// Moves all that it has into the totals of each channel, and waits for its products.
    void hand_over(std::vector<Totals>& totals);

private:
    const SpectrumSetup& setup_;
    std::size_t channels_;
    bool takes_turns_;
    ThreadPool* pool_;
    std::shared_ptr<Queue> queue_;
    Staging staging_;
    SpectrumEngine engine_;
    QueueCloser closer_;
};

}  // namespace twiddle::detail
