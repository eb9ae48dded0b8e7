#include "spectrum/engine.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "core/cpu_backend.hpp"
#include "core/sizes.hpp"
#include "spectrum/cpu/worker.hpp"

namespace twiddle::detail {
namespace {

using cpu::Worker;

/// Threads take runs of frames. Frames so long that a worker for each thread would take too much
/// memory go one at a time, and the threads share each transform.
class CpuSpectrum final : public SpectrumEngine {
public:
    CpuSpectrum(const SpectrumSetup& setup, ThreadPool* pool)
        : setup_(setup), pool_(pool), plan_(cpu::make_frame_plan(setup)) {
        constexpr std::size_t memory_budget = 128 * mebibyte;
        const std::size_t each = Worker::bytes_for(setup, *plan_);
        const std::size_t count =
            pool != nullptr ? std::clamp<std::size_t>(memory_budget / each, 1, pool->size()) : 1;
        workers_.reserve(count);
        while (workers_.size() < count) {
            workers_.emplace_back(setup, *plan_);
        }
    }

    void accumulate(const Frames& batch) override {
        const std::uint64_t frames = batch.count;
        // A run takes some 50 microseconds, which is worth waking a thread for.
        constexpr std::size_t samples_per_run = std::size_t{1} << 17;
        const std::size_t run = divide_up(samples_per_run, setup_.size);
        const std::size_t stride = setup_.hop * setup_.sample_bytes;
        const std::size_t helpers = std::min<std::size_t>(workers_.size(), divide_up(frames, run));
        if (helpers <= 1) {
            for (std::uint64_t frame = 0; frame < frames; ++frame) {
                workers_.front().add(batch.samples + frame * stride, batch.store,
                                     batch.first_slot + frame, pool_);
            }
            return;
        }
        std::atomic<std::uint64_t> next = 0;
        pool_->for_each(helpers, [&](std::size_t index, unsigned /*thread*/) {
            for (auto first = next.fetch_add(run); first < frames; first = next.fetch_add(run)) {
                for (auto frame = first; frame < std::min(first + run, frames); ++frame) {
                    workers_[index].add(batch.samples + frame * stride, batch.store,
                                        batch.first_slot + frame, nullptr);
                }
            }
        });
    }

    void settle() override {
        for (Worker& worker : workers_) {
            worker.settle();
        }
    }

    void add_to(Totals& totals) override {
        settle();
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
