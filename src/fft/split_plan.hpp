// Chooses how a transform that is too long for a block is split into two phases.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace twiddle::detail {

struct PhasePlan {
    int size;
    int threads;  ///< for each line
    int lines;    ///< in each tile
    /// Those of a MixedPasses, or none for a power of two.
    std::vector<int> radices;
};

struct SplitPlan {
    PhasePlan columns;
    PhasePlan rows;
    bool is_real;
    bool overlaps;  ///< whether the phases should run at once, on a card that has room for that
    double cost;    ///< about the milliseconds that an H100 takes for 2^27 points

    /// The C++ name of its `Split`.
    [[nodiscard]] std::string type_name() const;
};

/// `accumulators` are the registers that the second phase keeps for each bin from row to row.
/// With none, it writes every bin out. It gives nothing if the size has no split that fits.
std::optional<SplitPlan> plan_split(int size, bool is_real, int accumulators);

}  // namespace twiddle::detail
