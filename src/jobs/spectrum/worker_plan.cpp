#include "jobs/spectrum/worker_plan.hpp"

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
          engine_bytes_(setup.size * (setup.products.any() ? 80 : 48) +
                        (setup.framing.size - setup.size) * 48 +
                        (setup.gives_frames ? std::max((is_gpu ? 8 : 2) * mebibyte,
                                                       setup.bins * info_.channels * 4)
                                            : 0)),
          totals_bytes_(PackedTotals::bytes(setup.bins, info_.channels)),
          chunk_copies_((is_gpu ? 3U : 1U) + (info_.channels > 1 ? 1 : 0)) {
        if (const auto& persistence = setup.products.persistence;
            persistence && !is_gpu && info_.channels == 1) {
            engine_bytes_ += setup.size * 4 * persistence->levels;
        }
    }

    /// A chunk is large enough to hide the cost of a launch. If memory allows too few workers,
    /// there is one, and the threads share the reading of its larger chunks.
    [[nodiscard]] WorkerPlan for_gpu() const {
        const WorkerPlan plan = in_workers(frames_in(4 * mebibyte));
        if (totals_bytes_ > memory_budget) {
            return {1, plan.chunk_samples, 1};
        }
        return is_seekable_ && has_too_few_workers(plan) ? in_one_worker(frames_in(32 * mebibyte))
                                                         : plan;
    }

    /// A chunk stays in the L2 cache, unless it takes more than that to fill a bundle, or to repay
    /// the update of each channel's totals. If memory allows too few workers, there is one, and the
    /// threads share its chunks or each of its frames.
    [[nodiscard]] WorkerPlan for_cpu() const {
        constexpr std::size_t largest_chunk = 48 * mebibyte;
        const auto enough_in = [&](std::size_t bytes) {
            const std::size_t enough =
                is_seekable_ ? std::min(frames_in(bytes), cpu::most_lanes) : 1;
            return std::max(frames_in(256 * kibibyte), enough);
        };
        const bool has_channels = info_.channels > 1;
        const WorkerPlan plan = in_workers(enough_in((has_channels ? 8 : 2) * mebibyte));
        if (!has_too_few_workers(plan)) {
            return plan;
        }
        // A lone engine takes up to 160 MiB more for its threads.
        const WorkerPlan lone =
            in_one_worker(enough_in(has_channels ? largest_chunk : 2 * mebibyte));
        const bool fits = chunk_copies_ * lone.chunk_samples * info_.stride() + totals_bytes_ <=
                          memory_budget * 3 / 4;
        return {1, lone.chunk_samples, fits ? info_.channels : 1};
    }

private:
    [[nodiscard]] bool has_too_few_workers(const WorkerPlan& plan) const {
        return 2 * (memory_budget / worker_bytes(plan)) <= threads_;
    }

    [[nodiscard]] WorkerPlan in_one_worker(std::size_t frames) const {
        return {1, setup_.framing.span_of(frames), info_.channels};
    }

    /// At least a few if they overlap, since the samples that two chunks share are read twice.
    [[nodiscard]] std::size_t frames_in(std::size_t bytes) const {
        return std::max(setup_.framing.frames_in(bytes / info_.stride()),
                        std::min<std::size_t>(setup_.framing.size / setup_.hop, 4));
    }

    [[nodiscard]] std::size_t worker_bytes(const WorkerPlan& plan) const {
        return chunk_copies_ * plan.chunk_samples * info_.stride() + engine_bytes_ + totals_bytes_;
    }

    /// As many workers as are useful and fit.
    [[nodiscard]] WorkerPlan in_workers(std::size_t frames) const {
        WorkerPlan plan = in_one_worker(frames);
        // A stream is read by one thread at a time, so a few workers keep up with any.
        const std::size_t useful =
            is_seekable_ ? divide_up(setup_.framing.frames_in(info_.samples.value_or(0)), frames)
                         : 4;
        plan.workers = std::clamp<std::size_t>(std::min(memory_budget / worker_bytes(plan), useful),
                                               1, threads_);
        return plan;
    }

    const SpectrumSetup& setup_;
    const RecordingInfo& info_;
    bool is_seekable_;
    std::size_t threads_;
    std::size_t engine_bytes_;
    std::size_t totals_bytes_;
    std::size_t chunk_copies_;
};

}  // namespace

WorkerPlan plan_workers(const SpectrumSetup& setup, const Recording& recording, bool is_gpu,
                        std::size_t threads) {
    const Planner planner{setup, recording, is_gpu, threads};
    return is_gpu ? planner.for_gpu() : planner.for_cpu();
}

}  // namespace twiddle::detail
