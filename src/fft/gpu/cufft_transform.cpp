#include <algorithm>
#include <list>
#include <vector>

#include "core/scratch.hpp"
#include "core/text.hpp"
#include "fft/gpu/cufft_library.hpp"
#include "fft/gpu/steps.hpp"
#include "fft/gpu/transform.hpp"
#include "twiddle/error.hpp"

namespace twiddle::gpu {
namespace {

using detail::concat;
using detail::FftCall;
using detail::FftProblem;

class Handle {
public:
    explicit Handle(int device) : device_(device) {
        Cufft::check(calls_.create(&handle_), "create a plan");
    }
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle() {
        try {
            const CurrentDevice current{device_};
            const RelaxedCapture relaxed;
            calls_.destroy(handle_);
        } catch (const Error&) {
            return;  // The card has failed, and the plan has gone with it.
        }
    }

    [[nodiscard]] cufftHandle get() const { return handle_; }

private:
    const Cufft& calls_ = Cufft::get();
    int device_;
    cufftHandle handle_ = 0;
};

/// cuFFT fixes the batch in its plan, so this keeps plans for the latest few batch sizes.
class CufftTransform final : public Transform {
public:
    CufftTransform(const FftProblem& problem, bool takes_columns, GpuBackend& backend,
                   StreamQueue& queue)
        : problem_(problem),
          takes_columns_(takes_columns),
          one_point_lines_(problem.is_real && problem.last_length() == 1),
          queue_(queue),
          work_area_(backend, queue),
          input_copy_(backend, queue) {
        for (const std::size_t length : problem.shape.extents()) {
            if (length != 1) {
                lengths_.push_back(static_cast<long long>(length));
            }
        }
        if (lengths_.empty()) {
            lengths_.push_back(1);
        }
    }

    [[nodiscard]] std::string method() const override { return "cuFFT"; }
    [[nodiscard]] bool is_one_pass() const override { return false; }

    void prepare(Direction direction, std::size_t rows, bool in_place) override {
        find_plan(direction, rows);
        if (problem_.is_real && direction == Direction::inverse && !in_place) {
            input_copy_.reserve(rows * problem_.input_bytes(direction, false));
        }
    }

    void launch(const FftCall& call) override {
        const double scale = problem_.scale(call.direction);
        const std::size_t bins = call.rows * problem_.bin_shape().size();
        if (problem_.is_real && call.direction == Direction::inverse) {
            // cuFFT overwrites the input of a real inverse.
            std::byte* const input = call.in_place() ? call.out : input_copy_.use();
            if (scale != 1 || !call.in_place()) {
                scale_values(queue_, problem_.is_double, call.in, input, bins, scale);
            }
            if (one_point_lines_) {
                execute({call.direction, input, input, call.rows});
                copy_single_points(queue_, problem_, {call.direction, input, call.out, call.rows});
            } else {
                make_hermitian(queue_, problem_, input, call.rows);
                execute({call.direction, input, call.out, call.rows});
            }
            return;
        }
        if (one_point_lines_) {
            copy_single_points(queue_, problem_, call);
        }
        execute({call.direction, one_point_lines_ ? call.out : call.in, call.out, call.rows});
        if (scale != 1) {
            scale_values(queue_, problem_.is_double, call.out, call.out, bins, scale);
        }
    }

private:
    struct Plan {
        Plan(int device, cufftType plan_type, std::size_t plan_rows)
            : handle(device), type(plan_type), rows(plan_rows) {}

        Handle handle;
        cufftType type;
        std::size_t rows;
        bool in_a_graph = false;
    };

    [[nodiscard]] cufftType type_for(Direction direction) const {
        if (!problem_.is_real || one_point_lines_) {
            return problem_.is_double ? CUFFT_Z2Z : CUFFT_C2C;
        }
        if (direction == Direction::forward) {
            return problem_.is_double ? CUFFT_D2Z : CUFFT_R2C;
        }
        return problem_.is_double ? CUFFT_Z2D : CUFFT_C2R;
    }

    /// The list is in order of use, latest first.
    Plan& find_plan(Direction direction, std::size_t rows) {
        const cufftType type = type_for(direction);
        const auto found = std::ranges::find_if(
            plans_, [&](const Plan& plan) { return plan.type == type && plan.rows == rows; });
        if (found != plans_.end()) {
            plans_.splice(plans_.begin(), plans_, found);
            return plans_.front();
        }
        if (queue_.capturing()) {
            throw StateError(concat(
                "cuFFT cannot plan while a graph is captured; ",
                takes_columns_ ? "run the same transform once" : concat("call reserve(", rows, ")"),
                " before the capture"));
        }
        drop_oldest_plan();
        plans_.splice(plans_.begin(), make_plan(type, rows));
        return plans_.front();
    }

    void drop_oldest_plan() {
        constexpr std::size_t kept_plans = 16;
        const auto oldest =
            std::ranges::find(plans_.rbegin(), plans_.rend(), false, &Plan::in_a_graph);
        const auto droppable = std::ranges::count(plans_, false, &Plan::in_a_graph);
        if (static_cast<std::size_t>(droppable) >= kept_plans) {
            queue_.wait();
            plans_.erase(std::next(oldest).base());
        }
    }

    std::list<Plan> make_plan(cufftType type, std::size_t rows) {
        const Cufft& cufft = Cufft::get();
        const CurrentDevice current{queue_.device()};
        const RelaxedCapture relaxed;
        std::list<Plan> made;
        const cufftHandle handle = made.emplace_back(queue_.device(), type, rows).handle.get();
        Cufft::check(cufft.set_auto_allocation(handle, 0), "set up a plan");
        // With no layout given, one plan takes real rows packed, or padded when they are in place.
        // Point p of column c is element c * distance + p * stride.
        const auto batch = static_cast<long long>(rows);
        long long* const embedding = takes_columns_ ? lengths_.data() : nullptr;
        const long long stride = takes_columns_ ? batch : 1;
        const long long distance = takes_columns_ ? 1 : 0;
        std::size_t work_bytes = 0;
        Cufft::check(cufft.make_plan(handle, static_cast<int>(lengths_.size()), lengths_.data(),
                                     embedding, stride, distance, embedding, stride, distance, type,
                                     batch, &work_bytes),
                     concat("plan ", rows, " transforms of shape ", to_string(problem_.shape)));
        Cufft::check(cufft.set_stream(handle, queue_.stream()), "set a plan's stream");
        work_area_.reserve(work_bytes);
        return made;
    }

    void execute(const FftCall& call) {
        const Cufft& cufft = Cufft::get();
        Plan& plan = find_plan(call.direction, call.rows);
        plan.in_a_graph = plan.in_a_graph || queue_.capturing();
        queue_.submit("cuFFT transform", [&](cudaStream_t /*bound to the plan*/) {
            if (std::byte* const work = work_area_.use()) {
                Cufft::check(cufft.set_work_area(plan.handle.get(), work), "set a work area");
            }
            // Only a real inverse writes to its input, and that is never the caller's constant one.
            const cufftResult status =
                cufft.execute(plan.handle.get(), const_cast<std::byte*>(call.in), call.out,
                              call.direction == Direction::forward ? CUFFT_FORWARD : CUFFT_INVERSE);
            const cudaError_t cause = status != CUFFT_SUCCESS ? cudaGetLastError() : cudaSuccess;
            if (cause == cudaSuccess) {
                Cufft::check(status, "run a transform");
            }
            return cause;
        });
    }

    FftProblem problem_;
    bool takes_columns_;
    /// A real last axis of one point leaves a complex transform over the other axes.
    bool one_point_lines_;
    StreamQueue& queue_;
    std::vector<long long> lengths_;
    std::list<Plan> plans_;
    detail::Scratch work_area_;
    detail::Scratch input_copy_;
};

}  // namespace

std::unique_ptr<Transform> make_cufft_transform(const FftProblem& problem, GpuBackend& backend,
                                                StreamQueue& queue) {
    return std::make_unique<CufftTransform>(problem, false, backend, queue);
}

std::unique_ptr<Transform> make_cufft_columns(const FftProblem& problem, GpuBackend& backend,
                                              StreamQueue& queue) {
    return std::make_unique<CufftTransform>(problem, true, backend, queue);
}

}  // namespace twiddle::gpu
