// One way to run one direction of a problem on a GPU, a launch at a time.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "core/gpu/gpu_backend.hpp"
#include "core/gpu/stream_queue.hpp"
#include "fft/engine.hpp"
#include "fft/gpu/arguments.hpp"
#include "fft/gpu/two_phase_kernel.hpp"

namespace twiddle::gpu {

/// The most data in one launch. The slowest lengths move this much in under 10 ms on an H100.
inline constexpr std::size_t max_launch_bytes = std::size_t{1} << 30;

class Transform {
public:
    virtual ~Transform() = default;

    [[nodiscard]] virtual std::string method() const = 0;
    [[nodiscard]] virtual bool is_one_pass() const = 0;
    /// Does all the planning and allocating for launches of this many rows.
    virtual void prepare(Direction direction, std::size_t rows, bool in_place) = 0;
    /// Both addresses are aligned like complex numbers.
    virtual void launch(const detail::FftCall& call) = 0;
};

/// All but the tables of Bluestein's algorithm.
TransformArguments arguments_of(const detail::FftProblem& problem, const detail::FftCall& call);

/// Serves both directions of any problem.
std::unique_ptr<Transform> make_cufft_transform(const detail::FftProblem& problem,
                                                GpuBackend& backend, StreamQueue& queue);

/// For a complex problem of one axis. A call's rows are the columns of one contiguous matrix.
std::unique_ptr<Transform> make_cufft_columns(const detail::FftProblem& problem,
                                              GpuBackend& backend, StreamQueue& queue);

/// One of Twiddle's kernels, if there is one that beats cuFFT here and that the card can run.
std::unique_ptr<Transform> make_kernel_transform(const detail::FftProblem& problem,
                                                 Direction direction, GpuBackend& backend,
                                                 StreamQueue& queue);

/// Gives large batches of a long complex problem to a kernel that is compiled at their first need,
/// and all else to `otherwise`. Both serve both directions.
std::shared_ptr<Transform> with_two_phases(const detail::FftProblem& problem,
                                           std::shared_ptr<Transform> otherwise,
                                           GpuBackend& backend, StreamQueue& queue);
/// That kernel, if the length has a split that beats cuFFT.
std::optional<TwoPhaseProgram> long_transform_program(std::size_t length);

}  // namespace twiddle::gpu
