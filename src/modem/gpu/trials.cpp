// The link simulation on a GPU: one kernel where there is one, and else steps around the FFT.
#include <algorithm>
#include <array>

#include "core/scratch.hpp"
#include "core/sizes.hpp"
#include "fft/engine.hpp"
#include "modem/gpu/kernels.hpp"
#include "modem/trial_engine.hpp"

namespace twiddle::modem {
namespace {

class GpuTrials final : public TrialEngine {
public:
    GpuTrials(std::size_t size, bool is_faded, gpu::GpuBackend& backend, gpu::StreamQueue& queue)
        : size_(size),
          queue_(queue),
          fft_(detail::make_gpu_fft({Shape{size}}, backend, queue)),
          work_(backend, queue),
          fused_(gpu::LoadedKernel::load(find_trial_kernel(size, is_faded), backend)) {}

    void run(const Tables& tables, const Trials& trials, unsigned* errors) override {
        if (!fused_) {
            run_steps(tables, trials, errors);
            return;
        }
        TrialLaunch launch{tables, trials, errors};
        std::size_t rows = trials.symbols;
        std::array<void*, 2> parameters{&launch, &rows};
        fused_->launch(queue_, "link simulation", parameters.data(), rows, gpu::streaming_waves);
    }

private:
    void run_steps(const Tables& tables, const Trials& trials, unsigned* errors) {
        // So many stay in an H100's L2 cache.
        constexpr std::size_t work_points = std::size_t{1} << 21;
        // Every piece has the same rows, so that one FFT plan, with one rounding, serves them all.
        const unsigned rows =
            static_cast<unsigned>(detail::divide_up(work_points, trials.block_symbols * size_)) *
            trials.block_symbols;
        work_.reserve(rows * size_ * sizeof(Value));
        fft_->reserve(Direction::forward, rows);
        std::byte* const bytes = work_.use();
        auto* const work = reinterpret_cast<Value*>(bytes);
        for (unsigned first = 0; first < trials.symbols; first += rows) {
            TrialLaunch launch{tables, trials, errors + first / trials.block_symbols};
            launch.trials.first += first;
            draw_step(queue_, launch, work, rows);
            fft_->run({Direction::forward, bytes, bytes, rows});
            noise_step(queue_, launch, work, rows);
            fft_->run({Direction::forward, bytes, bytes, rows});
            count_step(queue_, launch, work, std::min(rows, trials.symbols - first));
        }
    }

    std::size_t size_;
    gpu::StreamQueue& queue_;
    std::unique_ptr<detail::FftEngine> fft_;
    detail::Scratch work_;
    std::optional<gpu::LoadedKernel> fused_;
};

}  // namespace

std::unique_ptr<TrialEngine> make_gpu_trials(std::size_t size, bool is_faded,
                                             detail::Backend& backend, detail::Queue& queue) {
    return std::make_unique<GpuTrials>(size, is_faded, gpu::gpu_backend(backend),
                                       gpu::stream_queue(queue));
}

}  // namespace twiddle::modem
