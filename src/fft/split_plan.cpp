#include "fft/split_plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/text.hpp"
#include "fft/pass_plan.hpp"
#include "twiddle/detail/scalar_math.hpp"

namespace twiddle::detail {
namespace {

constexpr int shortest_line = 48;
constexpr int largest_block = 512;

/// What a phase does besides its transforms.
struct PhaseWork {
    int lines;
    int instructions;  // for each point
    int accumulators;
    double for_short_runs;  // the time that tiles of 8 lines add, as a share of the whole
};

struct Candidate {
    PhasePlan plan{};
    double instructions = never;  // of a thread, for each tile
    double slowing = 1;
    int registers = 0;  // for the frame and its totals
    int tiles = 0;
};

/// A team for each line, and its passes.
struct Team {
    int size;
    int threads;
    PassPlan passes;
};

std::vector<Team> teams_for(int size) {
    std::vector<Team> teams;
    for (int elements = 7; elements <= 32; ++elements) {
        if (size % elements == 0 && size / elements <= largest_block) {
            teams.push_back({size, size / elements, plan_passes(size, size / elements)});
        }
    }
    return teams;
}

Candidate try_phase(const Team& team, int block, const PhaseWork& work) {
    const auto& [size, threads, passes] = team;
    constexpr int for_each_tile = 100;
    constexpr int most_lines = 32;
    const int elements = size / threads;
    const bool is_power = std::has_single_bit(static_cast<unsigned>(size));
    const int lines = std::min(
        static_cast<int>(std::bit_floor(static_cast<unsigned>(block / threads))), most_lines);
    const int tiles = parts_of(work.lines, lines);
    const double for_a_thread =
        for_each_tile + passes.cost * (is_power ? 0.8 : 1) + work.instructions * elements;
    // Threads with more points cannot read ahead.
    const double slowing = (1 + work.for_short_runs * std::max(16.0 / lines - 1, 0.0)) *
                           (passes.points > 20 ? 1.04 : 1);
    return {{size, threads, lines, is_power ? std::vector<int>{} : passes.radices},
            for_a_thread,
            slowing,
            (passes.points > 36 ? 3 : 2) * passes.points + work.accumulators * elements,
            tiles};
}

std::vector<Candidate> try_teams(const std::vector<Team>& teams, int block, const PhaseWork& work) {
    std::vector<Candidate> candidates;
    for (const Team& team : teams) {
        if (team.threads <= block) {
            candidates.push_back(try_phase(team, block, work));
        }
    }
    return candidates;
}

/// The model is fitted to timings on an H100. There the limit of a ring is either the traffic
/// between the two halves of the L2 cache, or the slower of its two kinds of block.
SplitPlan estimate(const Candidate& columns, const Candidate& rows, int block, bool is_real,
                   bool writes_bins) {
    constexpr int multiprocessors = 132;
    const double size = static_cast<double>(columns.plan.size) * rows.plan.size;
    const double share = is_real ? 0.6 : 1;  // of the traffic of complex samples
    const int fitting = (std::max(columns.registers, rows.registers) <= 112 ? 512 : 256) / block;
    const int blocks = std::max(fitting, 1);
    const double occupancy = blocks * block / 512.0;
    const double spilling = fitting == 0 ? 2 : block > 256 && rows.registers > 64 ? 1.1 : 1;
    const double slowing = columns.slowing * rows.slowing * spilling * (blocks > 2 ? 1.05 : 1);

    const double instructions =
        (columns.instructions * columns.tiles + rows.instructions * rows.tiles) * block / size;
    // Through device memory, runs of 8 are as good as longer ones.
    const double apart =
        (share * (writes_bins ? 1.1 : 0.6) + 0.0055 * instructions * (0.85 + 0.15 / occupancy)) *
        slowing / (columns.plan.lines == 8 ? 1.15 : 1);
    const int groups = multiprocessors * blocks / (columns.tiles + rows.tiles);
    const double for_traffic = share * (writes_bins ? 1.1 : 0.62);
    const double for_blocks = groups == 0
                                  ? never
                                  : 480 * std::max(columns.instructions, rows.instructions) *
                                        std::pow(occupancy, 0.75) / (groups * size);
    const double together =
        std::sqrt(std::hypot(for_traffic * for_traffic, for_blocks * for_blocks)) * slowing *
        (blocks == 1 ? 1.03 : 0.92);
    return {columns.plan, rows.plan, is_real, together < apart, std::min(together, apart)};
}

std::string passes_name(const PhasePlan& plan) {
    if (plan.radices.empty()) {
        return concat("twiddle::detail::BlockPasses<", plan.size, ", ", plan.size / plan.threads,
                      ">");
    }
    std::string name = concat("twiddle::detail::MixedPasses<", plan.size, ", ", plan.threads);
    for (const int radix : plan.radices) {
        name += concat(", ", radix);
    }
    return name + '>';
}

}  // namespace

std::string SplitPlan::type_name() const {
    return concat("twiddle::detail::Split<", passes_name(columns), ", ", columns.lines, ", ",
                  passes_name(rows), ", ", rows.lines, is_real ? ", true>" : ", false>");
}

std::optional<SplitPlan> plan_split(int size, bool is_real, int accumulators) {
    std::optional<SplitPlan> best;
    for (int height = shortest_line; height <= 4096; ++height) {
        const int width = size / height;
        if (size % height != 0 || width < shortest_line || width > largest_block_fft) {
            continue;
        }
        const std::vector<Team> column_teams = teams_for(height);
        const std::vector<Team> row_teams = teams_for(width);
        for (int block = 128; block <= largest_block; block += 32) {
            const std::vector<Candidate> all_rows =
                try_teams(row_teams, block,
                          {is_real ? height / 2 + 1 : height, 5, accumulators,
                           accumulators == 0 ? 0.1 : 0.03});
            for (const Candidate& columns : try_teams(column_teams, block, {width, 16, 0, 0.2})) {
                for (const Candidate& rows : all_rows) {
                    SplitPlan plan = estimate(columns, rows, block, is_real, accumulators == 0);
                    if (plan.cost < (best ? best->cost : never)) {
                        best = std::move(plan);
                    }
                }
            }
        }
    }
    return best;
}

}  // namespace twiddle::detail
