// The filters and the steps that take a tuner's band to its output rate.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "dsp/overlap_save.hpp"
#include "dsp/resampler.hpp"
#include "twiddle/tuner.hpp"

namespace twiddle::detail {

/// Transforms decimate by powers of two, in as many steps as keep their frames short, and the first
/// of them also tunes. A fractional step then makes the output rate. Each filter but the last need
/// only protect the band and its skirts from what its own step would alias into it.
struct TunerPlan {
    /// Throws ArgumentError for bad options.
    explicit TunerPlan(const TunerOptions& options);

    struct Fraction {
        Ratio ratio;
        std::vector<double> taps;
        std::size_t phases;
    };

    double output_rate;
    std::vector<OverlapSave> decimators;  ///< at least one
    std::vector<std::size_t> run_ins;     ///< for each, in samples of its own input
    std::optional<Fraction> fraction;
    std::size_t reach = 0;
    Ratio whole;  ///< of all the steps
};

}  // namespace twiddle::detail
