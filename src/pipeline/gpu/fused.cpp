// The fused executor: it gives a kernel a list's arguments, and launches it.
#include <algorithm>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "pipeline/gpu/catalog.hpp"
#include "pipeline/gpu/parameters.hpp"

namespace twiddle::pipeline {
namespace {

using detail::divide_up;

/// The shared memory that the stages in use get of what they want.
std::size_t spare_shared_bytes(const FusedKernel& fused, std::uint64_t used,
                               const gpu::GpuBackend& card) {
    constexpr std::size_t reserved_by_cuda = 1024;
    const stages::KernelTraits& traits = fused.traits;
    const auto wanted = static_cast<std::size_t>(
        (used & traits.wants_shared) != 0 ? traits.wanted_shared_bytes : 0);
    const std::size_t share =
        card.shared_memory_limit() / static_cast<std::size_t>(traits.min_blocks) - reserved_by_cuda;
    return std::min(wanted, share - std::min(share, fused.kernel.shared_bytes));
}

class FusedExecutor final : public Executor {
public:
    FusedExecutor(const List& list, const Target& target, const char* name,
                  const FusedKernel& fused, gpu::LoadedKernel kernel, std::uint64_t used)
        : queue_(gpu::stream_queue(target.queue)),
          name_(name),
          traits_(fused.traits),
          kernel_(kernel),
          longest_(list.longest()),
          granule_(list.granule()),
          prefetches_(list.has_samples()),
          parameters_(list, target.backend, fused.stages.size(), used,
                      [&](std::size_t place) -> Parameters::ThreadLayout {
                          return {traits_.team_threads, (traits_.paired >> place & 1) != 0};
                      }) {
        launch_.spare_shared_bytes =
            static_cast<unsigned>(kernel.kernel().shared_bytes - fused.kernel.shared_bytes);
    }

    [[nodiscard]] Method method() const override { return Method::fused; }

    [[nodiscard]] std::string explain() const override {
        return detail::concat("fused into one kernel, with a team of ", traits_.team_threads,
                              " for each frame");
    }

    void run(Frames rows, const stages::Tracks& tracks) override {
        // A launch of this many points takes under 4 ms on an H100.
        constexpr std::size_t launch_points = std::size_t{1} << 28;
        const std::size_t most =
            traits_.is_persistent
                ? detail::round_up(stages::float_sum_frames, granule_) * kernel_.resident_rows()
                : launch_points / longest_;
        launch_.tracks = tracks;
        for (std::uint64_t first = rows.first; first < rows.end(); first += most) {
            launch({first, std::min(most, rows.end() - first)});
        }
    }

private:
    void launch(Frames rows) {
        // Shorter runs would spend most of their time publishing.
        constexpr std::size_t least_run = 8;
        launch_.frames = rows;
        launch_.rows = rows.count;
        std::size_t teams = rows.count;
        if (traits_.needs_runs) {
            const std::size_t run =
                detail::round_up(std::max(divide_up(rows.count, kernel_.resident_rows()),
                                          std::min(least_run, rows.count)),
                                 granule_);
            teams = detail::round_up(divide_up(rows.count, run),
                                     static_cast<std::size_t>(traits_.teams));
            launch_.run = static_cast<unsigned>(run);
            launch_.rows = teams * run;
        }
        // A source that prefetches hides a team's set-up, and then it pays to give each frame its
        // own team: frames that overlap are read at one time, and so only once from memory.
        const std::size_t waves = prefetches_ ? teams : gpu::streaming_waves;
        kernel_.launch(queue_, name_, parameters_.pointers().data(), teams,
                       traits_.is_persistent ? 1 : waves);
    }

    gpu::StreamQueue& queue_;
    const char* name_;
    stages::KernelTraits traits_;
    gpu::LoadedKernel kernel_;
    std::size_t longest_;
    std::size_t granule_;
    bool prefetches_;
    Parameters parameters_;
    stages::Launch& launch_ = parameters_.launch;
};

}  // namespace

std::unique_ptr<Executor> make_fused_executor(const List& list, const Target& target,
                                              const char* name, const FusedKernel& kernel,
                                              std::uint64_t used) {
    const gpu::GpuBackend& card = gpu::gpu_backend(target.backend);
    gpu::Kernel with_spare = kernel.kernel;
    with_spare.shared_bytes += spare_shared_bytes(kernel, used, card);
    const auto loaded = gpu::LoadedKernel::load(with_spare, card);
    return loaded ? std::make_unique<FusedExecutor>(list, target, name, kernel, *loaded, used)
                  : nullptr;
}

}  // namespace twiddle::pipeline
