// The fused executor for frames that are too long for a block.
#include "core/text.hpp"
#include "fft/gpu/two_phase_kernel.hpp"
#include "pipeline/gpu/catalog.hpp"
#include "pipeline/gpu/parameters.hpp"
#include "pipeline/kernel_source.hpp"

namespace twiddle::pipeline {
namespace {

class LongExecutor final : public Executor {
public:
    LongExecutor(const List& list, const Target& target, const char* name, const LongSource& source,
                 std::unique_ptr<gpu::TwoPhaseKernel> kernel)
        : list_(list),
          queue_(gpu::stream_queue(target.queue)),
          name_(name),
          split_(source.split),
          kernel_(std::move(kernel)),
          parameters_(list, target.backend, list.forms().size(), ~std::uint64_t{0},
                      [&](std::size_t place) -> Parameters::ThreadLayout {
                          return {place <= source.transform
                                      ? split_.columns.threads * split_.rows.size
                                      : split_.rows.threads * split_.columns.size};
                      }),
          sums_(target.backend, target.queue) {
        if (detrends()) {
            parameters_.pointers()[2] = &detrend_;
        }
    }

    [[nodiscard]] Method method() const override { return Method::fused; }

    [[nodiscard]] std::string explain() const override {
        return detail::concat("fused into one kernel, around a transform in two phases of ",
                              split_.columns.size, " and ", split_.rows.size, " points");
    }

    void run(Frames rows, const stages::Tracks& tracks) override {
        kernel_->reserve(rows.count);
        if (detrends()) {
            sums_.reserve(rows.count * sizeof(*detrend_.sums));
            auto* const sums = reinterpret_cast<detail::Complex<double>*>(sums_.use());
            sum_frames(queue_, list_.get<stages::Samples>(), static_cast<int>(list_.size()), rows,
                       tracks, sums);
            detrend_ = {sums, tracks.frame_of(rows.first).index, tracks.frames.value()};
        }
        stages::Launch& launch = parameters_.launch;
        launch.tracks = tracks;
        kernel_->launch(name_, parameters_.pointers(), rows.count,
                        [&](const gpu::TwoPhaseKernel::Batch& batch) {
                            launch.frames = {rows.first + batch.first, batch.rows};
                            launch.run = batch.run;
                        });
    }

private:
    [[nodiscard]] bool detrends() const {
        return std::holds_alternative<stages::Detrend>(list_.steps().front().stage);
    }

    const List& list_;
    gpu::StreamQueue& queue_;
    const char* name_;
    detail::SplitPlan split_;
    std::unique_ptr<gpu::TwoPhaseKernel> kernel_;
    Parameters parameters_;
    detail::Scratch sums_;
    stages::DetrendBySums detrend_;
};

}  // namespace

gpu::TwoPhaseProgram long_program(const LongSource& source) {
    return gpu::two_phase_program(source.split, "twiddle/detail/stages/all.cuh",
                                  "twiddle::detail::stages::long_kernel", source.arguments);
}

std::unique_ptr<Executor> make_long_executor(const List& list, const Target& target,
                                             const char* name, const LongSource& source) {
    auto kernel = gpu::TwoPhaseKernel::load(long_program(source), gpu::gpu_backend(target.backend),
                                            gpu::stream_queue(target.queue),
                                            stages::float_sum_frames, list.granule());
    return kernel ? std::make_unique<LongExecutor>(list, target, name, source, std::move(kernel))
                  : nullptr;
}

}  // namespace twiddle::pipeline
