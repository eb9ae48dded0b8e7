#include "fft/engine.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "core/cpu_backend.hpp"
#include "fft/cpu/axis_fft.hpp"
#include "fft/cpu/real_rows.hpp"

namespace twiddle::detail {
namespace {

/// A task of this many points takes some 50 microseconds, which is worth waking a thread for.
constexpr std::size_t points_per_task = std::size_t{1} << 16;

/// Runs one axis after another. Threads take whole transforms if there are enough, and otherwise
/// the lines of each axis or, for long lines, the butterflies of each pass.
template <class Real>
class CpuFft final : public FftEngine {
    using Value = std::complex<Real>;

public:
    CpuFft(const FftProblem& problem, ThreadPool* pool)
        : problem_(problem),
          pool_(pool),
          length_(problem.last_length()),
          lines_(problem.shape.size() / length_),
          bins_(problem.bin_shape().size()) {
        if (problem.is_real) {
            real_ = std::make_unique<cpu::RealRowsFft<Real>>(length_);
        } else {
            complex_ = cpu::make_complex_fft<Real>(length_);
        }
        std::size_t work_size = real_ ? real_->work_size() : complex_->work_size();
        std::size_t width = bins_ / lines_;
        for (std::size_t axis = problem.shape.rank() - 1; axis-- > 0;) {
            if (problem.shape[axis] != 1) {
                work_size =
                    std::max(work_size, axes_.emplace_back(problem.shape[axis], width).work_size());
            }
            width *= problem.shape[axis];
        }
        make_workers(work_size);
    }

    [[nodiscard]] std::string method(Direction /*direction*/) const override {
        return real_ ? real_->method() : complex_->method();
    }

    void reserve(Direction /*direction*/, std::size_t /*rows*/) override {}

    void run(const FftCall& call) override {
        const std::size_t points = problem_.shape.size();
        const bool enough_rows = call.rows >= 4 * threads() || points < points_per_task;
        if (enough_rows && workers_.size() == threads()) {
            share(call.rows, points, nullptr,
                  [&](std::size_t first, std::size_t count, Worker& own) {
                      transform(call.slice(problem_, first, count), &own);
                  });
        } else {
            for (std::size_t row = 0; row < call.rows; ++row) {
                transform(call.slice(problem_, row, 1), nullptr);
            }
        }
    }

private:
    struct Worker {
        Memory work;
        Memory copy;  // of one transform's bins, where the leading axes may not overwrite them
    };

    [[nodiscard]] std::size_t threads() const { return pool_ != nullptr ? pool_->size() : 1; }

    void make_workers(std::size_t work_size) {
        constexpr std::size_t memory_budget = 256 * mebibyte;
        const std::size_t work_bytes = work_size * sizeof(Real);
        const std::size_t copy_bytes = real_ && !axes_.empty() ? bins_ * sizeof(Value) : 0;
        workers_.resize(std::clamp<std::size_t>(memory_budget / work_bytes, 1, threads()));
        for (Worker& worker : workers_) {
            // Pages that a worker never touches cost nothing.
            worker = {allocate_host(work_bytes), allocate_host(copy_bytes)};
        }
    }

    /// Calls `body(first, count, worker)` on runs of items of `points` each: all on `own` if the
    /// caller is one of the workers already, and otherwise spread over them.
    template <class Body>
    void share(std::size_t items, std::size_t points, Worker* own, const Body& body) {
        const std::size_t run = divide_up(points_per_task, points);
        std::atomic<std::size_t> next = 0;
        const auto take_runs = [&](Worker& worker) {
            for (auto first = next.fetch_add(run); first < items; first = next.fetch_add(run)) {
                body(first, std::min(run, items - first), worker);
            }
        };
        const std::size_t helpers = std::min(workers_.size(), divide_up(items, run));
        if (own != nullptr || helpers == 1) {
            take_runs(own != nullptr ? *own : workers_.front());
        } else {
            pool_->for_each(helpers,
                            [&](std::size_t index, unsigned) { take_runs(workers_[index]); });
        }
    }

    void transform(const FftCall& call, Worker* own) {
        const auto* const in = reinterpret_cast<const Value*>(call.in);
        auto* const out = reinterpret_cast<Value*>(call.out);
        if (!real_ || call.direction == Direction::forward || axes_.empty()) {
            last_axis(call, call.in_place(), own);
            leading_axes(call.direction, out, out, call.rows, own);
        } else if (call.in_place()) {
            leading_axes(call.direction, out, out, call.rows, own);
            last_axis(call, true, own);
        } else {
            const Memory& copy = (own != nullptr ? *own : workers_.front()).copy;
            for (std::size_t row = 0; row < call.rows; ++row) {
                leading_axes(call.direction, in + row * bins_, as<Value>(copy), 1, own);
                last_axis({call.direction, copy.get(), call.slice(problem_, row, 1).out, 1}, false,
                          own);
            }
        }
    }

    void last_axis(const FftCall& call, bool padded, Worker* own) {
        const auto scale = static_cast<Real>(problem_.scale(call.direction));
        const Real sign = call.direction == Direction::forward ? 1 : -1;
        const std::size_t bins = bins_ / lines_;
        const std::size_t pitch = padded ? 2 * bins : length_;
        const auto* const in = reinterpret_cast<const Real*>(call.in);
        auto* const out = reinterpret_cast<Real*>(call.out);
        const auto* const in_bins = reinterpret_cast<const Value*>(call.in);
        auto* const out_bins = reinterpret_cast<Value*>(call.out);
        ThreadPool* const within = own == nullptr ? pool_ : nullptr;
        const auto lines = [&](std::size_t first, std::size_t count, Worker& worker) {
            Real* const work = as<Real>(worker.work);
            if (complex_) {
                complex_->transform({in_bins + first * bins, {1, sign}},
                                    {out_bins + first * bins, {scale, sign * scale}}, count, work,
                                    within);
            } else if (call.direction == Direction::forward) {
                real_->forward(in + first * pitch, out_bins + first * bins,
                               {count, pitch, scale, work, within});
            } else {
                real_->inverse(in_bins + first * bins, out + first * pitch,
                               {count, pitch, scale, work, within});
            }
        };
        share(call.rows * lines_, length_, own, lines);
    }

    void leading_axes(Direction direction, const Value* in, Value* out, std::size_t rows,
                      Worker* own) {
        const cpu::Gain<Real> gain{1, direction == Direction::forward ? Real{1} : Real{-1}};
        for (const cpu::AxisFft<Real>& axis : axes_) {
            const auto strips = [&](std::size_t first, std::size_t count, Worker& worker) {
                for (std::size_t item = first; item < first + count; ++item) {
                    const std::size_t start = item / axis.strips() * axis.matrix_size();
                    axis.transform({in + start, gain}, {out + start, gain}, item % axis.strips(),
                                   as<Real>(worker.work));
                }
            };
            share(rows * bins_ / axis.matrix_size() * axis.strips(),
                  axis.matrix_size() / axis.strips(), own, strips);
            in = out;
        }
    }

    FftProblem problem_;
    ThreadPool* pool_;
    std::size_t length_;  // of the last axis
    std::size_t lines_;   // along that axis, in one transform
    std::size_t bins_;    // in one transform
    std::unique_ptr<cpu::ComplexFft<Real>> complex_;
    std::unique_ptr<cpu::RealRowsFft<Real>> real_;
    std::vector<cpu::AxisFft<Real>> axes_;
    std::vector<Worker> workers_;
};

}  // namespace

std::unique_ptr<FftEngine> make_cpu_fft(const FftProblem& problem, ThreadPool* pool) {
    if (problem.is_double) {
        return std::make_unique<CpuFft<double>>(problem, pool);
    }
    return std::make_unique<CpuFft<float>>(problem, pool);
}

}  // namespace twiddle::detail
