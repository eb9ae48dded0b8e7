// A user's expression as straight-line code on real numbers.
#pragma once

#include <vector>

#include "twiddle/detail/stages/formula.hpp"
#include "twiddle/expression.hpp"

namespace twiddle::compose {

struct Code {
    /// Throws ArgumentError if it is too long, or if it puts complex values in order.
    Code(const Expression& expression, bool takes_real);

    /// It points into this.
    [[nodiscard]] detail::stages::Formula formula() const {
        return {instructions.data(), static_cast<int>(instructions.size()), real_part,
                imaginary_part};
    }
    [[nodiscard]] bool has_real_output() const { return imaginary_part < 0; }

    std::vector<detail::stages::Instruction> instructions;
    int real_part = 0;
    int imaginary_part = -1;
};

}  // namespace twiddle::compose
