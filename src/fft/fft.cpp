#include "twiddle/fft.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "core/allocation.hpp"
#include "core/cpu_backend.hpp"
#include "core/exclusive.hpp"
#include "fft/engine.hpp"

namespace twiddle::detail {
namespace {

/// `shape` with its last axes replaced by those of `tail`.
Shape with_tail(const Shape& shape, const Shape& tail) {
    std::array<std::size_t, Shape::max_rank> extents{};
    std::ranges::copy(shape.extents(), extents.begin());
    const std::span all = std::span{extents}.first(shape.rank());
    std::ranges::copy(tail.extents(), all.last(tail.rank()).begin());
    return Shape{all};
}

}  // namespace

struct FftPlan::State {
    static constexpr const char* name = "FFT plan";

    State(const Device& device, const FftOptions& wanted, bool is_real, bool is_double)
        : options(wanted),
          problem(checked_problem(options, is_real, is_double, device.info())),
          backend(device.backend()),
          queue(backend->make_queue(options.stream)),
          engine(make_fft_engine(problem, *backend, *queue)),
          closer(*queue) {}

    /// Checks the shape of an input, and returns that of its output.
    [[nodiscard]] Shape output_shape(Direction direction, const Shape& in, bool in_place) const {
        const Shape signal = problem.signal_shape(in_place);
        const Shape bins = problem.bin_shape();
        const Shape& row = direction == Direction::forward ? signal : bins;
        if (in.rank() < row.rank() || in != with_tail(in, row)) {
            const bool padded = row == signal && signal != problem.shape;
            throw ArgumentError(concat("the input has shape ", to_string(in),
                                       ", but this plan takes rows of shape ", to_string(row),
                                       padded ? ", padded to hold their bins" : ""));
        }
        if (options.rows && in.size() / row.size() != *options.rows) {
            std::vector<std::size_t> expected{*options.rows};
            expected.insert(expected.end(), row.extents().begin(), row.extents().end());
            throw ArgumentError(concat("the input has shape ", to_string(in),
                                       ", but this plan is fixed to ", to_string(Shape{expected})));
        }
        return with_tail(in, direction == Direction::forward ? bins : signal);
    }

    void execute(Direction direction, const Region& in, const Region& out) const {
        check_device(in, *backend);
        check_device(out, *backend);
        const Region& bins = direction == Direction::forward ? out : in;
        const std::size_t rows = bins.shape.size() / problem.bin_shape().size();
        if (rows == 0) {
            return;
        }
        const std::byte* const source =
            in.address() == out.address() ? in.address() : acquire(in, queue, Access::read);
        engine->run({direction, source, acquire(out, queue, Access::write), rows});
    }

    std::atomic_flag busy;
    FftOptions options;
    FftProblem problem;
    std::shared_ptr<Backend> backend;
    std::shared_ptr<Queue> queue;
    std::unique_ptr<FftEngine> engine;
    QueueCloser closer;
};

FftPlan::FftPlan(const Device& device, const FftOptions& options, bool is_real, bool is_double)
    : state_(std::make_unique<State>(device, options, is_real, is_double)) {
    reserve(options.rows.value_or(0));
}

FftPlan::FftPlan(FftPlan&& other) noexcept = default;
FftPlan& FftPlan::operator=(FftPlan&& other) noexcept = default;
FftPlan::~FftPlan() = default;

void FftPlan::reserve(std::size_t rows) {
    const Exclusive state{state_};
    if (rows != 0) {
        state->engine->reserve(Direction::forward, rows);
        state->engine->reserve(Direction::inverse, rows);
    }
}

std::string FftPlan::method(Direction direction) const {
    return alive(state_).engine->method(direction);
}

const FftOptions& FftPlan::options() const {
    return alive(state_).options;
}

void FftPlan::run(Direction direction, const Region& in, const Region& out) {
    const Exclusive state{state_};
    const Shape expected = state->output_shape(direction, in.shape, false);
    if (out.shape != expected) {
        throw ArgumentError(concat("the output has shape ", to_string(out.shape),
                                   ", but an input of shape ", to_string(in.shape), " gives ",
                                   to_string(expected)));
    }
    if (overlap(in, out) && (in.address() != out.address() || state->problem.is_real)) {
        throw ArgumentError(
            "the input and the output overlap; pass one view to transform it in place");
    }
    state->execute(direction, in, out);
}

Region FftPlan::run_in_place(Direction direction, const Region& data) {
    const Exclusive state{state_};
    const FftProblem& problem = state->problem;
    if (reinterpret_cast<std::uintptr_t>(data.address()) % problem.complex_bytes() != 0) {
        throw ArgumentError("a real transform in place must start at an even element of a buffer");
    }
    Region result = data;
    result.shape = state->output_shape(direction, data.shape, true);
    result.element_bytes =
        direction == Direction::forward ? problem.complex_bytes() : problem.sample_bytes();
    state->execute(direction, data, result);
    return result;
}

}  // namespace twiddle::detail
