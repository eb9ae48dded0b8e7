#include "fft/engine.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/scratch.hpp"
#include "fft/gpu/transform.hpp"
#include "twiddle/error.hpp"

namespace twiddle::detail {
namespace {

/// Cuts a batch into launches of bounded size, and gives each to the transform for its direction.
class GpuFft final : public FftEngine {
public:
    GpuFft(const FftProblem& problem, gpu::GpuBackend& backend, gpu::StreamQueue& queue)
        : problem_(problem), queue_(queue), aligned_copy_(backend, queue) {
        launch_rows_ = std::max<std::size_t>(
            gpu::max_launch_bytes / problem.input_bytes(Direction::forward, false), 1);
        const std::shared_ptr general = gpu::with_two_phases(
            problem, gpu::make_cufft_transform(problem, backend, queue), backend, queue);
        for (const Direction direction : {Direction::forward, Direction::inverse}) {
            std::shared_ptr own = gpu::make_kernel_transform(problem, direction, backend, queue);
            transforms_.at(static_cast<std::size_t>(direction)) = own ? own : general;
        }
    }

    [[nodiscard]] std::string method(Direction direction) const override {
        return transform(direction).method();
    }

    [[nodiscard]] bool is_one_pass(Direction direction) const override {
        return transform(direction).is_one_pass();
    }

    void reserve(Direction direction, std::size_t rows) override {
        prepare(direction, rows, false, false);
    }

    void run(const FftCall& call) override {
        const std::size_t rows_each =
            prepare(call.direction, call.rows, call.in_place(), is_misaligned(real_side(call)));
        for (std::size_t first = 0; first < call.rows; first += rows_each) {
            launch(call.slice(problem_, first, std::min(rows_each, call.rows - first)));
        }
    }

private:
    [[nodiscard]] gpu::Transform& transform(Direction direction) const {
        return *transforms_.at(static_cast<std::size_t>(direction));
    }

    static const std::byte* real_side(const FftCall& call) {
        return call.direction == Direction::forward ? call.in : call.out;
    }

    [[nodiscard]] bool is_misaligned(const std::byte* address) const {
        return reinterpret_cast<std::uintptr_t>(address) % problem_.complex_bytes() != 0;
    }

    /// Readies every launch of a batch, and returns the rows in each but the last. Work areas grow
    /// with the launch, so a card that is short of memory gets smaller launches.
    std::size_t prepare(Direction direction, std::size_t rows, bool in_place, bool misaligned) {
        const std::size_t signal_bytes = problem_.input_bytes(Direction::forward, in_place);
        while (true) {
            const std::size_t each = std::min(rows, launch_rows_);
            try {
                transform(direction).prepare(direction, each, in_place);
                if (rows % each != 0) {
                    transform(direction).prepare(direction, rows % each, in_place);
                }
                if (misaligned ||
                    (each < rows && each * signal_bytes % problem_.complex_bytes() != 0)) {
                    aligned_copy_.reserve(each * signal_bytes);
                }
                return each;
            } catch (const MemoryError&) {
                if (each == 1) {
                    throw;
                }
                launch_rows_ = each / 2;
            }
        }
    }

    /// Real samples are read and written in pairs, so a slice that starts inside one is copied.
    void launch(const FftCall& call) {
        gpu::Transform& chosen = transform(call.direction);
        if (!is_misaligned(real_side(call))) {
            chosen.launch(call);
            return;
        }
        std::byte* const copy = aligned_copy_.use();
        const std::size_t bytes = call.rows * problem_.input_bytes(Direction::forward, false);
        if (call.direction == Direction::forward) {
            queue_.copy(copy, call.in, bytes);
            chosen.launch({call.direction, copy, call.out, call.rows});
        } else {
            chosen.launch({call.direction, call.in, copy, call.rows});
            queue_.copy(call.out, copy, bytes);
        }
    }

    FftProblem problem_;
    gpu::StreamQueue& queue_;
    std::size_t launch_rows_;
    std::array<std::shared_ptr<gpu::Transform>, 2> transforms_;
    detail::Scratch aligned_copy_;
};

}  // namespace

std::unique_ptr<FftEngine> make_gpu_fft(const FftProblem& problem, Backend& backend, Queue& queue) {
    return std::make_unique<GpuFft>(problem, gpu::gpu_backend(backend), gpu::stream_queue(queue));
}

}  // namespace twiddle::detail
