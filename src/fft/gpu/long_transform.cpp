// Large batches of long complex rows, in two phases through the L2 cache.
#include <bit>
#include <utility>

#include "fft/gpu/transform.hpp"
#include "fft/gpu/two_phase_kernel.hpp"
#include "fft/pass_plan.hpp"
#include "twiddle/cuda_libraries.hpp"
#include "twiddle/error.hpp"

namespace twiddle::gpu {
namespace {

/// A smaller batch gains too little to repay the seconds of compiling.
constexpr std::size_t least_points = std::size_t{1} << 24;

class LongTransform final : public Transform {
public:
    LongTransform(const detail::FftProblem& problem, std::shared_ptr<Transform> otherwise,
                  GpuBackend& backend, StreamQueue& queue)
        : problem_(problem), otherwise_(std::move(otherwise)), backend_(backend), queue_(queue) {}

    [[nodiscard]] std::string method() const override {
        return kernel_ ? "FFT in two phases, or " + otherwise_->method() + " for a small batch"
                       : otherwise_->method();
    }
    [[nodiscard]] bool is_one_pass() const override { return false; }

    void prepare(Direction direction, std::size_t rows, bool in_place) override {
        if (is_large(rows) && !std::exchange(has_tried_, true)) {
            compile(rows);
        }
        takes(rows) ? kernel_->reserve(rows) : otherwise_->prepare(direction, rows, in_place);
    }

    void launch(const detail::FftCall& call) override {
        if (!takes(call.rows)) {
            otherwise_->launch(call);
            return;
        }
        TransformArguments arguments{};
        void* const parameters[] = {&arguments};
        kernel_->launch("FFT", parameters, call.rows, [&](const TwoPhaseKernel::Batch& batch) {
            arguments = arguments_of(problem_, call.slice(problem_, batch.first, batch.rows));
        });
    }

private:
    [[nodiscard]] bool is_large(std::size_t rows) const {
        return !has_rival_ || rows * problem_.last_length() >= least_points;
    }
    [[nodiscard]] bool takes(std::size_t rows) const {
        // cuFFT makes two passes over a power of two, and three or more over other lengths.
        return kernel_ && is_large(rows) &&
               (!has_rival_ || kernel_->can_overlap(rows) ||
                !std::has_single_bit(problem_.last_length()));
    }

    void compile(std::size_t rows) {
        const auto program = long_transform_program(problem_.last_length());
        try {
            if (program && !compiler_problem()) {
                kernel_ = TwoPhaseKernel::load(*program, backend_, queue_, max_launch_bytes);
            }
        } catch (const DeviceError&) {
            kernel_.reset();  // cuFFT gives the same answer.
        }
        if (!takes(rows)) {
            kernel_.reset();
        }
    }

    detail::FftProblem problem_;
    std::shared_ptr<Transform> otherwise_;
    GpuBackend& backend_;
    StreamQueue& queue_;
    bool has_rival_ = has_cufft();
    bool has_tried_ = false;
    std::unique_ptr<TwoPhaseKernel> kernel_;
};

}  // namespace

std::optional<TwoPhaseProgram> long_transform_program(std::size_t length) {
    const auto split = detail::plan_split(static_cast<int>(length), false, 0);
    constexpr double cost_of_cufft = 2.2;  // at the least, in three passes
    if (!split || (split->cost > cost_of_cufft && has_cufft())) {
        return std::nullopt;
    }
    return two_phase_program(*split, "fft/gpu/long_kernel.cuh", "twiddle::gpu::long_kernel");
}

std::shared_ptr<Transform> with_two_phases(const detail::FftProblem& problem,
                                           std::shared_ptr<Transform> otherwise,
                                           GpuBackend& backend, StreamQueue& queue) {
    // On an H100 cuFFT takes a shorter row in one pass, and is as fast on a longer one.
    const std::size_t shortest = has_cufft() ? 29000 : 8193;
    const std::size_t longest =
        std::has_single_bit(problem.last_length()) && has_cufft() ? 1U << 20 : 1U << 22;
    const std::size_t length = problem.last_length();
    if (problem.is_real || problem.is_double || problem.shape.size() != length ||
        length < shortest || length > longest ||
        !detail::has_small_factors(static_cast<int>(length))) {
        return otherwise;
    }
    return std::make_shared<LongTransform>(problem, std::move(otherwise), backend, queue);
}

}  // namespace twiddle::gpu
