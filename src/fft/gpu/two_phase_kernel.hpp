// Compiles and launches a kernel that runs a transform in two phases; see two_phase.cuh.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "core/gpu/compiler.hpp"
#include "core/gpu/kernel.hpp"
#include "core/scratch.hpp"
#include "fft/split_plan.hpp"
#include "twiddle/detail/two_phase.hpp"

namespace twiddle::gpu {

struct TwoPhaseProgram {
    Program program;
    bool overlaps;  ///< as in its SplitPlan
};

/// `kernel` is a template whose first argument is the split, and `arguments` are the rest, each
/// after a comma.
TwoPhaseProgram two_phase_program(const detail::SplitPlan& split, const char* header,
                                  const char* kernel, const std::string& arguments = "");

/// Its work must have ended before it is dropped.
class TwoPhaseKernel {
public:
    /// Some consecutive rows, which one launch takes in runs of so many.
    struct Batch {
        std::size_t first;
        std::size_t rows;
        unsigned run;
    };

    /// It gives null if the card cannot run the kernel, and throws DeviceError if that cannot be
    /// compiled. Every run will be a multiple of the `granule`, and at most about `longest_run`.
    static std::unique_ptr<TwoPhaseKernel> load(const TwoPhaseProgram& source, GpuBackend& card,
                                                StreamQueue& queue, std::size_t longest_run,
                                                std::size_t granule = 1);

    /// Whether both phases of so many rows can run at once, through the L2 cache. If not, or if the
    /// context refuses that, each phase of a batch is a launch of its own.
    [[nodiscard]] bool can_overlap(std::size_t rows) const;
    /// Allocates all that so many rows need.
    void reserve(std::size_t rows);
    /// `parameters` are those after the Ring. `describe` must fit them to each batch in turn.
    void launch(const char* operation, std::span<void* const> parameters, std::size_t rows,
                const std::function<void(const Batch&)>& describe);

private:
    TwoPhaseKernel(const LoadedKernel& kernel, const detail::TwoPhaseTraits& traits, bool overlaps,
                   GpuBackend& card, StreamQueue& queue, std::size_t longest_run,
                   std::size_t granule);

    [[nodiscard]] bool overlaps(std::size_t rows) const {
        return !was_refused_ && can_overlap(rows);
    }
    [[nodiscard]] std::size_t slot_bytes() const;
    [[nodiscard]] std::size_t counter_bytes() const;
    [[nodiscard]] std::size_t run_for(std::size_t rows, std::size_t groups) const;
    /// The run with which a phase that is launched alone ends soonest.
    [[nodiscard]] std::size_t best_run(std::size_t rows, std::size_t tiles) const;

    LoadedKernel kernel_;
    detail::TwoPhaseTraits traits_;
    StreamQueue& queue_;
    std::size_t longest_run_;
    std::size_t granule_;
    std::size_t groups_;  // that fit the card when the phases overlap, or zero
    std::size_t slots_;   // of each of those
    std::size_t batch_;   // the most rows when the phases do not overlap
    bool was_refused_ = false;
    detail::Scratch values_;
    detail::Scratch counters_;
};

}  // namespace twiddle::gpu
