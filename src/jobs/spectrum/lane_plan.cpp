#include "jobs/spectrum/lane_plan.hpp"

#include <algorithm>

#include "core/sizes.hpp"
#include "fft/cpu/bundle_kernels.hpp"

namespace twiddle::detail {
namespace {

constexpr std::size_t memory_budget = 256 * mebibyte;

class Planner {
public:
    Planner(const SpectrumSetup& setup, const Recording& recording, bool is_gpu,
            std::size_t threads)
        : setup_(setup),
          info_(recording.info()),
          is_seekable_(recording.is_seekable()),
          threads_(threads),
          engine_bytes_(setup.size * (setup.products.any() ? 96 : 64)),
          chunk_copies_((is_gpu ? 3U : 1U) + (info_.channels > 1 ? 1 : 0)) {
        if (const auto& persistence = setup.products.persistence; persistence && !is_gpu) {
            engine_bytes_ += setup.size * 4 * persistence->levels;
        }
    }

    /// A chunk is large enough to hide the cost of a launch. If memory allows too few lanes, there
    /// is one, and the threads share the reading of its larger chunks.
    [[nodiscard]] LanePlan for_gpu() const {
        LanePlan plan = in_lanes(frames_in(4 * mebibyte));
        if (is_seekable_ && 2 * (memory_budget / lane_bytes(plan)) <= threads_) {
            plan = {1, setup_.framing.span_of(frames_in(32 * mebibyte)), 1};
        }
        plan.engines = 1;
        plan.width = info_.channels;
        return plan;
    }

    /// A chunk stays in the L2 cache, unless it takes more than that to fill a bundle. If memory
    /// allows too few lanes, there is one, and the threads share its channels or each of its
    /// frames.
    [[nodiscard]] LanePlan for_cpu() const {
        const std::size_t bundle =
            is_seekable_ ? std::min(frames_in(2 * mebibyte), cpu::most_lanes) : 1;
        LanePlan plan = in_lanes(std::max(frames_in(256 * kibibyte), bundle));
        plan.splits_channels = info_.channels > 1;
        return 2 * (memory_budget / lane_bytes(plan)) > threads_ ? plan : in_one_lane(plan);
    }

private:
    [[nodiscard]] LanePlan in_one_lane(LanePlan plan) const {
        // A lone engine takes up to 160 MiB more for its threads.
        constexpr std::size_t largest_split = 48 * mebibyte;
        constexpr std::size_t shortest_shared_frame = std::size_t{1} << 18;
        if (is_seekable_ && info_.channels > 1) {
            // The totals change hands after each turn, which costs as much as a frame or two.
            const std::size_t frames = std::min(frames_in(largest_split), cpu::most_lanes);
            plan.chunk_samples = std::max(plan.chunk_samples, setup_.framing.span_of(frames));
        }
        const std::size_t chunk_bytes = plan.chunk_samples * info_.stride();
        plan.splits_channels = plan.splits_channels && chunk_bytes <= largest_split;
        const std::size_t taken =
            std::min(chunk_bytes * (plan.splits_channels ? 2 : 1), memory_budget);
        const std::size_t engines =
            std::min({info_.channels, threads_, (memory_budget - taken) / engine_bytes_});
        const bool shares_frames = 2 * engines <= threads_ && setup_.size >= shortest_shared_frame;
        plan.engines = shares_frames ? 1 : std::max<std::size_t>(engines, 1);
        plan.lanes = 1;
        return plan;
    }

    /// At least a few if they overlap, since the samples that two chunks share are read twice.
    [[nodiscard]] std::size_t frames_in(std::size_t bytes) const {
        return std::max(setup_.framing.frames_in(bytes / info_.stride()),
                        std::min<std::size_t>(setup_.size / setup_.hop, 4));
    }

    [[nodiscard]] std::size_t lane_bytes(const LanePlan& plan) const {
        return chunk_copies_ * plan.chunk_samples * info_.stride() + info_.channels * engine_bytes_;
    }

    /// As many lanes as are useful and fit, each with an engine for each channel.
    [[nodiscard]] LanePlan in_lanes(std::size_t frames) const {
        LanePlan plan{1, setup_.framing.span_of(frames), info_.channels};
        // A stream is read by one thread at a time, so a few lanes keep up with any.
        const std::size_t useful =
            is_seekable_ ? divide_up(setup_.framing.frames_in(info_.samples.value_or(0)), frames)
                         : 4;
        plan.lanes = std::clamp<std::size_t>(std::min(memory_budget / lane_bytes(plan), useful), 1,
                                             threads_);
        return plan;
    }

    const SpectrumSetup& setup_;
    const RecordingInfo& info_;
    bool is_seekable_;
    std::size_t threads_;
    std::size_t engine_bytes_;
    std::size_t chunk_copies_;
};

}  // namespace

LanePlan plan_lanes(const SpectrumSetup& setup, const Recording& recording, bool is_gpu,
                    std::size_t threads) {
    const Planner planner{setup, recording, is_gpu, threads};
    return is_gpu ? planner.for_gpu() : planner.for_cpu();
}

}  // namespace twiddle::detail
