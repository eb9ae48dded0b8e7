#pragma once

#include "twiddle/detail/stages/stage.hpp"

#ifdef __CUDACC__
#include "twiddle/detail/stages/fused.cuh"
#endif

namespace twiddle::detail::stages {

/// Drops and counts the frames that hold a NaN or an infinity. It must follow a transform, which
/// spreads one such sample over every bin, so that any one bin tells.
struct SkipNonFinite {
    Count* skipped;  ///< for each track

    TWIDDLE_INLINE static bool keeps(Value bin) {
#ifdef __CUDA_ARCH__
        return isfinite(bin.re + bin.im);
#else
        return std::isfinite(bin.re + bin.im);
#endif
    }
};

#ifdef __CUDACC__

/// Each thread looks at its own first bin, so the team agrees without a vote.
template <class Team>
struct Fused<SkipNonFinite, Team> : FusedForm<SkipNonFinite, Team> {
    using FusedForm<SkipNonFinite, Team>::FusedForm;
    using Points = typename Team::Points;

    __device__ void apply(Frame& frame, Points& data) {
        drops_ = !Team::Budget::demand.is_finite && frame.valid && !SkipNonFinite::keeps(data[0]);
        frame.valid = frame.valid && !drops_;
    }

    __device__ void store(const Frame& frame, const Points& /*data*/) {
        if (drops_ && frame.exists && Team::thread() == 0) {
            add_to(this->stage.skipped + frame.track, Count{1});
        }
    }

private:
    bool drops_ = false;
};

#endif

}  // namespace twiddle::detail::stages
