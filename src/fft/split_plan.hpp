// Chooses how a transform that is too long for a block is split into two phases.
#pragma once

#include <cstddef>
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

    /// The C++ name of its `Split`.
    [[nodiscard]] std::string type_name() const;
};

/// The groups of blocks, with so many `tiles` in their two phases, that work at once on a card. It
/// is zero if they would leave too much of the card idle.
std::size_t overlapping_groups(std::size_t resident_blocks, int tiles);

/// `accumulators` are the registers that the second phase keeps for each bin from row to row.
/// With none, it writes every bin out. It gives nothing if the size has no split that fits.
std::optional<SplitPlan> plan_split(int size, bool is_real, int accumulators);

}  // namespace twiddle::detail
