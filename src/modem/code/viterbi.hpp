#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "modem/code/convolutional.hpp"

namespace twiddle::modem {

/// Soft values are within this of zero. They are positive for a one, and zero where punctured.
inline constexpr int max_soft = 255;

/// The likeliest bits behind two soft values each, of a code that starts and ends in zeros.
Bits viterbi(std::span<const std::int16_t> soft);

}  // namespace twiddle::modem
