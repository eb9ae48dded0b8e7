// From a spectrum's totals to its levels. It compiles for both host and device.
#pragma once

#include <cfloat>
#include <cstddef>
#include <cstdint>

#include "core/queue.hpp"
#include "spectrum/totals.hpp"
#include "twiddle/detail/stages/reduce.hpp"

namespace twiddle::detail {

/// Of one bin, or of one cell of a waterfall.
struct BinLevels {
    double max;
    double mean;
    double min;

    /// `terms` is the number of powers in the sum.
    TWIDDLE_INLINE BinLevels(double gain, double terms, float most, double sum, float least = 0)
        : max(terms == 0 ? 0 : gain * finite(most)),
          mean(terms == 0 ? 0 : gain * finite(sum / terms)),
          min(terms == 0 ? 0 : gain * finite(least)) {
        // Rounding in the sum must not put the mean of a steady signal outside its extremes.
        mean = minimum(maximum(mean, min), max);
    }

    /// The power of a float over 1e19 overflows, and is held at the largest float.
    TWIDDLE_INLINE static double finite(double power) { return minimum(power, double{FLT_MAX}); }
};

/// Writes the arrays of a `Levels`: each bin of the traces, and then each cell of the waterfall.
struct WriteLevels {
    PackedTotals totals;
    const stages::Count* peaks;  ///< or null
    stages::Groups groups;
    std::size_t bins;
    std::size_t zero_index;
    std::size_t cells;
    std::uint64_t frames;  ///< the skipped ones among them
    std::uint64_t hop;
    double gain;

    std::uint64_t* counts = nullptr;  ///< the skipped frames, and then the frames of each row
    std::uint64_t* max_sample = nullptr;
    float* max = nullptr;
    float* mean = nullptr;  ///< or null, as `min` is then
    float* min = nullptr;
    float* waterfall_max = nullptr;
    float* waterfall_mean = nullptr;

    [[nodiscard]] std::size_t tasks() const { return bins + cells; }

    TWIDDLE_INLINE void operator()(std::size_t task) const {
        task < cells ? write_cell(static_cast<unsigned>(task)) : write_bin(task - cells);
    }

private:
    TWIDDLE_INLINE static float narrow(double level) {
        return static_cast<float>(BinLevels::finite(level));
    }

    TWIDDLE_INLINE void write_bin(std::size_t index) const {
        const std::size_t bin = index + (index < zero_index ? bins : 0) - zero_index;
        const BinLevels levels{gain, static_cast<double>(frames - *totals.skipped_frames),
                               totals.max[bin], totals.sum[bin], totals.min[bin]};
        max[index] = narrow(levels.max);
        if (mean != nullptr) {
            mean[index] = narrow(levels.mean);
            min[index] = narrow(levels.min);
        }
        if (peaks != nullptr) {
            max_sample[index] = stages::Reduce::frame_of_key(peaks[bin]) * hop;
        }
        if (index == 0) {
            counts[0] = *totals.skipped_frames;
        }
    }

    TWIDDLE_INLINE void write_cell(unsigned cell) const {
        const auto columns = static_cast<unsigned>(groups.columns);
        const stages::Count gathered = groups.frames[cell / columns];
        const BinLevels levels{gain,
                               static_cast<double>(gathered * groups.bins_in(cell % columns, bins)),
                               groups.max[cell], groups.sum[cell]};
        waterfall_max[cell] = narrow(levels.max);
        waterfall_mean[cell] = narrow(levels.mean);
        if (cell % columns == 0) {
            counts[1 + cell / columns] = gathered;
        }
    }
};

/// Queues all its tasks. A build has it from spectrum/gpu or, without CUDA, from no_cuda.cpp.
void write_levels_on_gpu(Queue& queue, const WriteLevels& write);

}  // namespace twiddle::detail
