// Where Twiddle's kernels beat cuFFT. The figures are from an H100; docs/performance.md has more.
// Where there is no cuFFT, the kernels take every problem that they can.
#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "core/text.hpp"
#include "fft/chirp.hpp"
#include "fft/gpu/kernels.hpp"
#include "fft/gpu/transform.hpp"
#include "twiddle/cuda_libraries.hpp"

namespace twiddle::gpu {
namespace {

using detail::FftCall;
using detail::FftProblem;

struct Choice {
    Kernel kernel;
    std::string method;
    std::size_t padded_length = 0;  ///< not zero for Bluestein's algorithm
};

Mode mode_of(const FftProblem& problem, Direction direction) {
    if (!problem.is_real) {
        return Mode::complex;
    }
    return direction == Direction::forward ? Mode::real_forward : Mode::real_inverse;
}

std::size_t largest_prime_factor(std::size_t number) {
    for (std::size_t factor = 2; factor * factor <= number; ++factor) {
        while (number % factor == 0 && number > factor) {
            number /= factor;
        }
    }
    return number;
}

std::optional<Choice> name_choice(const std::optional<Kernel>& kernel, const char* what) {
    if (!kernel) {
        return std::nullopt;
    }
    const int blocks = kernel->cluster_blocks;
    return Choice{*kernel, blocks == 1 ? detail::concat(what, " in one block")
                                       : detail::concat(what, " in a cluster of ", blocks)};
}

/// cuFFT is at the speed of memory until a row fills 64 KiB, unless it needs a second pass: to
/// normalise, or to keep the input of a real inverse.
std::optional<Choice> choose_power_of_two(const FftProblem& problem, Direction direction) {
    constexpr std::size_t first_win = 16384;
    const Mode mode = mode_of(problem, direction);
    const std::size_t length = problem.last_length();
    const std::size_t points = problem.is_real ? length / 2 : length;
    if (length < first_win && mode != Mode::real_inverse && problem.scale(direction) == 1 &&
        !problem.wants_one_pass && has_cufft()) {
        return std::nullopt;
    }
    const auto row = find_row_kernel(mode, points);
    return name_choice(row ? row : find_cluster_kernel(mode, points), "FFT");
}

/// cuFFT is fast while every prime factor is small. Past that, one kernel wins if the length fills
/// enough of the power of two that holds its convolution.
std::optional<Choice> choose_bluestein(const FftProblem& problem) {
    constexpr std::size_t first_slow_prime = 53;
    constexpr std::size_t least_padded = 128;
    const std::size_t length = problem.last_length();
    std::size_t padded = std::max(std::bit_ceil(2 * length), least_padded);
    for (const std::size_t shorter : {12288U, 9216U}) {
        padded = 2 * length <= shorter ? std::min(padded, shorter) : padded;
    }
    // Past 8192 cuFFT's own convolution no longer fits a block, and any fill wins.
    const double least_fill = padded > 8192 ? 0 : padded >= 4096 ? 0.45 : 0.4;
    const bool cufft_can_halve = problem.is_real && length % 2 == 0;
    const bool cufft_wins = cufft_can_halve || largest_prime_factor(length) < first_slow_prime ||
                            static_cast<double>(length) < least_fill * static_cast<double>(padded);
    if (cufft_wins && has_cufft()) {
        return std::nullopt;
    }
    std::optional<Choice> choice = name_choice(find_bluestein_kernel(padded), "Bluestein");
    if (choice) {
        choice->padded_length = padded;
    }
    return choice;
}

std::optional<Choice> choose(const FftProblem& problem, Direction direction) {
    const Shape& shape = problem.shape;
    if (problem.is_double) {
        return std::nullopt;
    }
    if (shape.size() == problem.last_length()) {
        const auto whole = std::has_single_bit(shape.size())
                               ? choose_power_of_two(problem, direction)
                               : std::nullopt;
        return whole ? whole : choose_bluestein(problem);
    }
    if (shape.rank() == 2 && !problem.is_real) {
        return name_choice(find_tile_kernel(shape[0], shape[1]), "tile");
    }
    return std::nullopt;
}

class KernelTransform final : public Transform {
public:
    KernelTransform(const FftProblem& problem, Choice choice, const LoadedKernel& kernel,
                    GpuBackend& backend, StreamQueue& queue)
        : problem_(problem), choice_(std::move(choice)), kernel_(kernel), queue_(queue) {
        if (choice_.padded_length != 0) {
            detail::ChirpTables<float> tables{problem.last_length(), choice_.padded_length};
            tables.chirp.resize(choice_.padded_length / 2);
            chirp_ = upload_table(backend, tables.chirp);
            response_ = upload_table(backend, tables.response);
        }
    }

    [[nodiscard]] std::string method() const override { return choice_.method; }
    [[nodiscard]] bool is_one_pass() const override { return true; }

    void prepare(Direction /*direction*/, std::size_t /*rows*/, bool /*in_place*/) override {}

    void launch(const FftCall& call) override {
        TransformArguments arguments = arguments_of(problem_, call);
        arguments.chirp = detail::as<Complex<float>>(chirp_);
        arguments.response = detail::as<Complex<float>>(response_);
        std::size_t rows = call.rows;
        void* parameters[] = {&arguments, &rows};
        kernel_.launch(queue_, "FFT", parameters, rows, waves(rows));
    }

private:
    /// A block for each row lets the card balance the load, which is worth 5%. Clusters gain more
    /// from reading ahead, so each takes some eight rows.
    [[nodiscard]] std::size_t waves(std::size_t rows) const {
        constexpr std::size_t rows_per_cluster = 8;
        if (choice_.padded_length >= bluestein_reads_ahead) {
            return 1;
        }
        if (choice_.kernel.cluster_blocks == 1) {
            return rows;
        }
        return std::max<std::size_t>(rows / (rows_per_cluster * kernel_.resident_rows()), 1);
    }

    FftProblem problem_;
    Choice choice_;
    LoadedKernel kernel_;
    StreamQueue& queue_;
    detail::Memory chirp_;
    detail::Memory response_;
};

}  // namespace

TransformArguments arguments_of(const FftProblem& problem, const FftCall& call) {
    return {.in = call.in,
            .out = call.out,
            .in_pitch = problem.input_bytes(call.direction, call.in_place()),
            .out_pitch = problem.output_bytes(call.direction, call.in_place()),
            .sign = call.direction == Direction::forward ? 1.0F : -1.0F,
            .scale = static_cast<float>(problem.scale(call.direction)),
            .mode = mode_of(problem, call.direction),
            .length = static_cast<int>(problem.last_length()),
            .chirp = nullptr,
            .response = nullptr};
}

std::unique_ptr<Transform> make_kernel_transform(const FftProblem& problem, Direction direction,
                                                 GpuBackend& backend, StreamQueue& queue) {
    std::optional<Choice> choice = choose(problem, direction);
    if (!choice) {
        return nullptr;
    }
    const std::optional<LoadedKernel> kernel = LoadedKernel::load(choice->kernel, backend);
    return kernel ? std::make_unique<KernelTransform>(problem, std::move(*choice), *kernel, backend,
                                                      queue)
                  : nullptr;
}

}  // namespace twiddle::gpu
