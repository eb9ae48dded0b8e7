// Chooses the passes of a block FFT. Costs are rough counts of a thread's instructions.
#pragma once

#include <limits>
#include <vector>

namespace twiddle::detail {

/// The longest complex transform that a block takes. A real one may be twice as long.
inline constexpr int largest_block_fft = 16384;
/// The cost of what cannot be done.
inline constexpr double never = std::numeric_limits<double>::infinity();

/// Whether a size has no prime factor over 7, so that passes can transform it.
bool has_small_factors(int size);

/// The registers that each of so many threads may give to a frame, which leaves the rest for all
/// else.
int most_registers(int threads);

struct PassPlan {
    double cost = never;
    int points = 0;              ///< that a thread holds at the most
    std::vector<int> radices{};  ///< of a MixedPasses
};

/// The cheapest passes of one transform by one team.
PassPlan plan_passes(int size, int threads);

}  // namespace twiddle::detail
