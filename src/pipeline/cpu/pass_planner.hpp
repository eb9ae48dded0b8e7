// What the two planners of passes share. One gives a pass to each step, and the other merges
// several.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "fft/cpu/bundle_fft.hpp"
#include "fft/cpu/real_fft.hpp"
#include "pipeline/cpu/kernels.hpp"
#include "pipeline/cpu/passes.hpp"

namespace twiddle::pipeline {

inline const std::complex<float>* as_pairs(const void* numbers) {
    return static_cast<const std::complex<float>*>(numbers);
}

/// Drops a frame unless it is finite, given a bin or any numbers that add up to one, `step` apart.
/// Returns whether it is kept.
inline bool screen(const stages::SkipNonFinite& stage, const PassCall& call, std::size_t lane,
                   const float* first, std::size_t count, std::size_t step = 1) {
    for (std::size_t index = 0; index < count && call.kept[lane]; ++index) {
        if (!stages::SkipNonFinite::keeps({first[index * step], 0})) {
            std::atomic_ref{stage.skipped[call.track(lane)]}.fetch_add(1,
                                                                       std::memory_order_relaxed);
            call.kept.reset(lane);
        }
    }
    return call.kept[lane];
}

/// The same for each frame of a call, given their first bins.
inline void screen_lanes(const stages::SkipNonFinite& stage, const PassCall& call,
                         const float* bins, std::size_t parts, std::size_t frames) {
    // A sum is finite only if all its terms are, so one test mostly clears a whole bundle.
    const float sum = std::reduce(bins, bins + parts * frames);
    for (std::size_t lane = 0; !std::isfinite(sum) && lane < frames; ++lane) {
        screen(stage, call, lane, bins + lane, parts, frames);
    }
}

class PassPlanner {
protected:
    using BundleFft = cpu::BundleFft<float>;

    PassPlanner(const List& list, const StepKernels& kernels, Passes& passes)
        : list_(list), kernels_(kernels), passes_(passes) {}

    [[nodiscard]] std::size_t length() const { return static_cast<std::size_t>(input_.length); }
    [[nodiscard]] std::size_t parts() const { return input_.is_real ? 1 : 2; }
    [[nodiscard]] bool is_bundled() const { return kernels_.frames > 1; }
    /// The floats of one value, and of all of them, in all the frames of a call.
    [[nodiscard]] std::size_t width() const { return parts() * kernels_.frames; }
    [[nodiscard]] std::size_t floats() const { return length() * width(); }

    template <class Body>
    void add(Body body, std::size_t work_size = 0) {
        passes_.work_size = std::max(passes_.work_size, work_size);
        passes_.each.emplace_back(std::move(body));
    }

    template <class Run>
    void add_bundled(int size, bool is_real, const Run& run) {
        const auto fft = std::make_shared<const BundleFft>(static_cast<std::size_t>(size), is_real);
        add([fft, run](const PassCall& call) { run(*fft, call); }, fft->work_size());
    }

    const List& list_;
    const StepKernels& kernels_;
    Passes& passes_;
    Content input_{};  // of the step that is being planned
};

/// Whether a lone frame's complex FFT of this length can take steps into its first and last passes.
bool merges_ends(std::size_t length);
/// Whether it can at least take a window and a power, as it can at more lengths.
bool merges_window(std::size_t length);

/// Adds one pass for as many of the first steps as gain from sharing it, and returns how many those
/// are, which may be none.
std::size_t merge_steps(const List& list, std::span<const Step> steps, const StepKernels& kernels,
                        Passes& passes);

}  // namespace twiddle::pipeline
