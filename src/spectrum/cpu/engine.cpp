#include "spectrum/engine.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <vector>

#include "core/cpu_backend.hpp"
#include "core/sizes.hpp"
#include "spectrum/cpu/frame_plan.hpp"

namespace twiddle::detail {
namespace {

/// One thread's work area and totals. The alignment keeps threads off each other's cache lines.
class alignas(memory_alignment) Worker {
public:
    Worker(const SpectrumSetup& setup, const cpu::FramePlan& plan)
        : plan_(plan),
          work_(plan.work_size()),
          max_(setup.bins),
          recent_sum_(setup.all_traces ? setup.bins : 0),
          min_(setup.all_traces ? setup.bins : 0),
          sum_(setup.all_traces ? setup.bins : 0) {
        reset();
    }

    void add(const std::byte* frame, ThreadPool* pool) {
        const cpu::PowerSink sink{max_.data(), recent_sum_.data(), min_.data()};
        skipped_frames_ += plan_.add(frame, sink, work_.data(), pool) ? 0U : 1U;
        if (++frames_ % float_sum_frames == 0) {
            for (std::size_t bin = 0; bin < sum_.size(); ++bin) {
                sum_[bin] += std::exchange(recent_sum_.data()[bin], 0.0F);
            }
        }
    }

    void add_to(Totals& totals) const {
        for (std::size_t bin = 0; bin < totals.max.size(); ++bin) {
            totals.max[bin] = std::max(totals.max[bin], max_.data()[bin]);
        }
        for (std::size_t bin = 0; bin < sum_.size(); ++bin) {
            totals.min[bin] = std::min(totals.min[bin], min_.data()[bin]);
            totals.sum[bin] += sum_[bin] + recent_sum_.data()[bin];
        }
        totals.frames += frames_;
        totals.skipped_frames += skipped_frames_;
    }

    void reset() {
        std::ranges::fill(max_.span(), 0.0F);
        std::ranges::fill(recent_sum_.span(), 0.0F);
        std::ranges::fill(min_.span(), std::numeric_limits<float>::infinity());
        std::ranges::fill(sum_, 0.0);
        frames_ = 0;
        skipped_frames_ = 0;
    }

private:
    const cpu::FramePlan& plan_;
    HostArray<float> work_;
    HostArray<float> max_;
    HostArray<float> recent_sum_;
    HostArray<float> min_;
    std::vector<double> sum_;
    std::uint64_t frames_ = 0;
    std::uint64_t skipped_frames_ = 0;
};

/// Threads take runs of frames. Frames so long that a worker for each thread would take too much
/// memory go one at a time, and the threads share each transform.
class CpuSpectrum final : public SpectrumEngine {
public:
    CpuSpectrum(const SpectrumSetup& setup, ThreadPool* pool)
        : setup_(setup), pool_(pool), plan_(cpu::make_frame_plan(setup)) {
        constexpr std::size_t memory_budget = 128 * mebibyte;
        constexpr std::size_t total_bytes = 3 * sizeof(float) + sizeof(double);
        const std::size_t each = plan_->work_size() * sizeof(float) + setup.bins * total_bytes;
        const std::size_t count =
            pool != nullptr ? std::clamp<std::size_t>(memory_budget / each, 1, pool->size()) : 1;
        workers_.reserve(count);
        while (workers_.size() < count) {
            workers_.emplace_back(setup, *plan_);
        }
    }

    void accumulate(const std::byte* samples, std::uint64_t frames) override {
        // A run takes some 50 microseconds, which is worth waking a thread for.
        constexpr std::size_t samples_per_run = std::size_t{1} << 17;
        const std::size_t run = divide_up(samples_per_run, setup_.size);
        const std::size_t stride = setup_.hop * setup_.sample_bytes;
        const std::size_t helpers = std::min<std::size_t>(workers_.size(), divide_up(frames, run));
        if (helpers <= 1) {
            for (std::uint64_t frame = 0; frame < frames; ++frame) {
                workers_.front().add(samples + frame * stride, pool_);
            }
            return;
        }
        std::atomic<std::uint64_t> next = 0;
        pool_->for_each(helpers, [&](std::size_t index, unsigned /*thread*/) {
            for (auto first = next.fetch_add(run); first < frames; first = next.fetch_add(run)) {
                for (auto frame = first; frame < std::min(first + run, frames); ++frame) {
                    workers_[index].add(samples + frame * stride, nullptr);
                }
            }
        });
    }

    void add_to(Totals& totals) override {
        for (const Worker& worker : workers_) {
            worker.add_to(totals);
        }
    }

    std::uint64_t pack_totals(std::byte* packed) override {
        Totals totals{setup_.bins};
        add_to(totals);
        totals.pack(packed);
        return totals.frames;
    }

    void reset() override {
        for (Worker& worker : workers_) {
            worker.reset();
        }
    }

private:
    const SpectrumSetup& setup_;
    ThreadPool* pool_;
    std::unique_ptr<cpu::FramePlan> plan_;
    std::vector<Worker> workers_;
};

}  // namespace

std::unique_ptr<SpectrumEngine> make_cpu_spectrum(const SpectrumSetup& setup, ThreadPool* pool) {
    return std::make_unique<CpuSpectrum>(setup, pool);
}

}  // namespace twiddle::detail
