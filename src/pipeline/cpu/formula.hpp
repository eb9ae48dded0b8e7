// A Formula on the CPU. Each instruction is a vector loop over a block of a frame's values.
#pragma once

#include <cstddef>
#include <vector>

#include "core/cpu_backend.hpp"
#include "twiddle/detail/stages/formula.hpp"

namespace twiddle::pipeline {

class VectorFormula {
public:
    /// `count` is of whole vectors. The result may be where an operand is.
    using Loop = void (*)(const float* a, const float* b, const float* c, float* out,
                          std::size_t count);

    /// The formula's code must outlive it. Several `frames` are a bundle.
    VectorFormula(const detail::stages::Formula& formula, detail::stages::Content input,
                  std::size_t frames);

    [[nodiscard]] std::size_t work_size() const { return loops_.size() * pitch_; }
    /// `in` may be `out`.
    void apply(const float* in, float* out, float* work) const;

private:
    void apply_block(const float* in, float* out, std::size_t count, float* work) const;

    detail::stages::Formula formula_;
    std::size_t frames_;
    std::size_t length_;  // the values of all the frames
    std::size_t in_parts_;
    std::size_t out_parts_;
    std::size_t pitch_;                   // of the results in the work area
    detail::HostArray<float> constants_;  // laid out as the work area is
    std::vector<Loop> loops_;             // null for an instruction with no operands
};

}  // namespace twiddle::pipeline
