// Gives each job to its fused kernel where there is one, and else to the steps around an FFT.
#include "modem/engine.hpp"

#include <algorithm>
#include <array>

#include "core/gpu/gpu_backend.hpp"
#include "core/gpu/scratch.hpp"
#include "core/sizes.hpp"
#include "fft/engine.hpp"
#include "modem/gpu/kernels.hpp"

namespace twiddle::modem {
namespace {

using detail::divide_up;

/// A fused kernel does this many in under 4 ms on an H100.
constexpr std::size_t fused_launch_points = std::size_t{1} << 28;
/// The steps' work area, which is small enough to stay in an H100's L2 cache.
constexpr std::size_t step_points = std::size_t{1} << 21;

/// A fused kernel that is ready on the card, or nothing.
template <class Arguments>
class Fused {
public:
    Fused() = default;
    Fused(const std::optional<FusedKernel<Arguments>>& kernel, const gpu::GpuBackend& backend) {
        if (kernel && kernel->shared_bytes <= backend.shared_memory_limit()) {
            const gpu::CurrentDevice current{backend.index()};
            const gpu::RelaxedCapture relaxed;
            gpu::check(kernel->prepare(resident_blocks_), "load a modem kernel");
            kernel_ = *kernel;
        }
    }

    explicit operator bool() const { return resident_blocks_ != 0; }

    void launch(gpu::StreamQueue& queue, const Arguments& arguments, std::size_t rows) const {
        // Fewer blocks balance worse, and more repeat their set-up: 1 or no limit loses up to 8%.
        constexpr int waves = 8;
        queue.submit("OFDM", [&](cudaStream_t stream) {
            return kernel_.launch(arguments, rows, waves * resident_blocks_, stream);
        });
    }

private:
    FusedKernel<Arguments> kernel_{};
    int resident_blocks_ = 0;
};

/// Forward transforms in a work area.
class WorkFft {
public:
    WorkFft(const Geometry& geometry, detail::Backend& backend, gpu::StreamQueue& queue)
        : geometry_(geometry),
          engine_(detail::make_gpu_fft(
              {geometry.spread ? Shape{geometry.channels, geometry.size} : Shape{geometry.size}},
              backend, queue)),
          memory_(backend, queue) {}

    Work take(std::size_t rows) {
        memory_.reserve(rows * geometry_.size * sizeof(Value));
        engine_->reserve(Direction::forward, rows / geometry_.height());
        return {reinterpret_cast<Value*>(memory_.use()), rows};
    }

    void transform(Work work) {
        auto* const bytes = reinterpret_cast<std::byte*>(work.values);
        engine_->run({Direction::forward, bytes, bytes, work.rows / geometry_.height()});
    }

private:
    Geometry geometry_;
    std::unique_ptr<detail::FftEngine> engine_;
    gpu::Scratch memory_;
};

class GpuModem final : public ModemEngine {
public:
    GpuModem(const Geometry& geometry, gpu::GpuBackend& backend, gpu::StreamQueue& queue)
        : geometry_(geometry), queue_(queue), fft_(geometry, backend, queue) {
        if (geometry.spread) {
            fused(Job::loopback) = {find_tile_kernel(geometry.channels, geometry.size), backend};
            return;
        }
        for (const Job job : {Job::modulate, Job::hard, Job::soft, Job::points, Job::loopback}) {
            fused(job) = {find_symbol_kernel(job, geometry.size), backend};
        }
    }

    void run(const Tables& tables, const Batch& batch) override {
        const Fused<Launch>& kernel = fused(batch.job);
        const auto each = static_cast<unsigned>(divide_up(
            kernel ? fused_launch_points : step_points, geometry_.channels * geometry_.size));
        for (unsigned first = 0; first < batch.symbols; first += each) {
            const Launch launch{tables, batch, first};
            const std::size_t rows = std::min(each, batch.symbols - first) * geometry_.channels;
            if (kernel) {
                kernel.launch(queue_, launch, rows);
            } else {
                run_steps(launch, fft_.take(rows));
            }
        }
    }

private:
    Fused<Launch>& fused(Job job) { return fused_.at(static_cast<std::size_t>(job)); }

    void run_steps(const Launch& launch, Work work) {
        const Job job = launch.batch.job;
        (job == Job::modulate || job == Job::loopback ? map_step : strip_step)(queue_, launch,
                                                                               work);
        fft_.transform(work);
        if (job == Job::loopback) {
            conjugate_step(queue_, launch, work);
            fft_.transform(work);
        }
        (job == Job::modulate ? emit_step : demap_step)(queue_, launch, work);
    }

    Geometry geometry_;
    gpu::StreamQueue& queue_;
    WorkFft fft_;
    std::array<Fused<Launch>, 5> fused_;
};

class GpuTrials final : public TrialEngine {
public:
    GpuTrials(std::size_t size, bool is_faded, gpu::GpuBackend& backend, gpu::StreamQueue& queue)
        : queue_(queue),
          fft_({size}, backend, queue),
          fused_(find_trial_kernel(size, is_faded), backend) {}

    void run(const Tables& tables, const Trials& trials, unsigned* errors) override {
        if (fused_) {
            fused_.launch(queue_, {tables, trials, errors}, trials.symbols);
            return;
        }
        const std::size_t block_points =
            trials.block_symbols * static_cast<std::size_t>(tables.size);
        const auto each =
            static_cast<unsigned>(divide_up(step_points, block_points)) * trials.block_symbols;
        // Every piece has the same rows, so that one FFT plan, with one rounding, serves them all.
        const Work whole = fft_.take(each);
        for (unsigned first = 0; first < trials.symbols; first += each) {
            TrialLaunch launch{tables, trials, errors + first / trials.block_symbols};
            launch.trials.first += first;
            draw_step(queue_, launch, whole);
            fft_.transform(whole);
            noise_step(queue_, launch, whole);
            fft_.transform(whole);
            count_step(queue_, launch, {whole.values, std::min(each, trials.symbols - first)});
        }
    }

private:
    gpu::StreamQueue& queue_;
    WorkFft fft_;
    Fused<TrialLaunch> fused_;
};

}  // namespace

std::unique_ptr<ModemEngine> make_gpu_modem(const Geometry& geometry, detail::Backend& backend,
                                            detail::Queue& queue) {
    return std::make_unique<GpuModem>(geometry, gpu::gpu_backend(backend),
                                      gpu::stream_queue(queue));
}

std::unique_ptr<TrialEngine> make_gpu_trials(std::size_t size, bool is_faded,
                                             detail::Backend& backend, detail::Queue& queue) {
    return std::make_unique<GpuTrials>(size, is_faded, gpu::gpu_backend(backend),
                                       gpu::stream_queue(queue));
}

}  // namespace twiddle::modem
