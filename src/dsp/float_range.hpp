// Keeps the powers of floating-point samples within the range of a float, whatever their scale.
#pragma once

#include <cstddef>

#include "core/scratch.hpp"
#include "pipeline/runner.hpp"

namespace twiddle::detail {

class FloatRange {
public:
    FloatRange(const pipeline::Target& target, const Format& format, double zero);

    /// Looks at a piece, for which it waits, and updates the gain. It returns the piece itself or,
    /// if that has NaNs or infinities, a copy with zeros in their place.
    const std::byte* measure(const std::byte* data, std::size_t bytes);
    /// Forgets the samples, but keeps the gain for as long as it suits.
    void reset();

    /// A power of two that brings the largest number so far near 1. It seldom changes.
    [[nodiscard]] double gain() const { return gain_; }
    [[nodiscard]] bool has_non_finite() const { return has_non_finite_; }

private:
    pipeline::Target target_;
    Format format_;
    double zero_;
    Memory found_;
    Scratch copy_;
    double largest_ = 0;
    double gain_ = 1;
    bool has_non_finite_ = false;
};

}  // namespace twiddle::detail
