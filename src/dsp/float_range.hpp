// Keeps the powers of floating-point samples within the range of a float, whatever their scale.
#pragma once

#include <cstddef>

#include "core/scratch.hpp"
#include "pipeline/runner.hpp"

namespace twiddle::detail {

class FloatRange {
public:
    FloatRange(const pipeline::Target& target, const Format& format, double zero);

    /// Looks at a piece, for which it waits, and updates the gain. If the piece has NaNs or
    /// infinities, it is pointed at a copy with zeros in their place. Returns whether either
    /// changed.
    bool adapt(pipeline::StoredPiece& piece);
    /// Whether so many powers with this sum show that their samples suited the gain, which spares
    /// the look at them.
    bool accept(double sum, double count);
    /// Forgets the samples, but keeps the gain for as long as it suits.
    void reset();

    /// A power of two that keeps the largest number near 1. It seldom changes, and it rises only
    /// while all the samples so far are zero.
    [[nodiscard]] double gain() const { return gain_; }
    [[nodiscard]] bool has_non_finite() const { return has_non_finite_; }

private:
    pipeline::Target target_;
    Format format_;
    double zero_;
    Memory found_;
    Scratch copy_;
    double gain_ = 1;
    bool has_signal_ = false;
    bool has_non_finite_ = false;
};

}  // namespace twiddle::detail
