#include "fft/split_plan.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <sstream>

#include "core/text.hpp"
#include "fft/pass_plan.hpp"
#include "twiddle/detail/scalar_math.hpp"

namespace twiddle::detail {
namespace {

constexpr int shortest_line = 48;
constexpr int largest_block = 512;

/// What a phase does besides its transforms.
struct Duties {
    int lines;
    int instructions;  // for each point
    int accumulators;
    double for_short_runs;  // the time that tiles of 8 lines add, as a share of the whole
};

struct Candidate {
    PhasePlan plan{};
    double instructions = never;  // for each point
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

Candidate try_phase(const Team& team, int block, const Duties& duties) {
    const auto& [size, threads, passes] = team;
    constexpr int for_each_tile = 100;
    constexpr int most_lines = 32;
    const int elements = size / threads;
    const bool is_power = std::has_single_bit(static_cast<unsigned>(size));
    const int lines = std::min(static_cast<int>(std::bit_floor(static_cast<unsigned>(block / threads))), most_lines);
    const int tiles = parts_of(duties.lines, lines);
    const double for_a_thread = for_each_tile + passes.cost * (is_power ? 0.8 : 1) + duties.instructions * elements;
    // Threads with more points cannot read ahead.
    const double slowing = (1 + duties.for_short_runs * std::max(16.0 / lines - 1, 0.0)) * (passes.points > 20 ? 1.04 : 1);
    return {{size, threads, lines, is_power ? std::vector<int>{} : passes.radices},
            for_a_thread * block * tiles / (static_cast<double>(size) * duties.lines),
            slowing,
            2 * passes.points + duties.accumulators * elements,
            tiles};
}

std::vector<Candidate> try_teams(const std::vector<Team>& teams, int block, const Duties& duties) {
    std::vector<Candidate> candidates;
    for (const Team& team : teams) {
        if (team.threads <= block) {
            candidates.push_back(try_phase(team, block, duties));
        }
    }
    return candidates;
}

/// It is fitted to timings on an H100. There the limit is the traffic between the two halves of the
/// L2 cache, so the length of each run of memory counts for more than the instructions do.
double cost_of(const Candidate& columns, const Candidate& rows, int block, bool is_real) {
    constexpr int multiprocessors = 132;
    constexpr double for_memory = 150;
    const int registers = std::max(columns.registers, rows.registers);
    const int blocks = (registers <= 112 ? 512 : 256) / block;
    const double idling = blocks == 0 ? 2 : blocks == 1 ? (block > 256 && rows.registers > 64 ? 1.27 : 1.15) : blocks == 2 ? 1 : 1.05;
    const double for_few_threads = 0.7 + 0.3 * 512 / (std::max(blocks, 1) * block);
    const int resident = multiprocessors * std::max(blocks, 1);
    const bool overlaps = overlapping_groups(static_cast<std::size_t>(resident), columns.tiles + rows.tiles) != 0;
    // Through device memory, runs of 8 are as good as longer ones.
    const double slowing = columns.slowing * rows.slowing / (!overlaps && columns.plan.lines == 8 ? 1.2 : 1);
    const double instructions = columns.instructions + rows.instructions * (is_real ? 0.5 : 1);
    return (for_memory * (overlaps ? 1 : 1.5) + instructions * for_few_threads) * slowing * idling;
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

std::size_t overlapping_groups(std::size_t resident_blocks, int tiles) {
    const std::size_t groups = resident_blocks / static_cast<std::size_t>(tiles);
    return 3 * groups * static_cast<std::size_t>(tiles) >= 2 * resident_blocks ? groups : 0;
}

std::string SplitPlan::type_name() const {
    return concat("twiddle::detail::Split<", passes_name(columns), ", ", columns.lines, ", ",
                  passes_name(rows), ", ", rows.lines, is_real ? ", true>" : ", false>");
}

std::optional<SplitPlan> plan_split(int size, bool is_real, int accumulators) {
    if (const char* tune = std::getenv("TUNE_SPLIT")) {  // TUNE
        int h, t1, l1, t2, l2;  // TUNE
        std::istringstream{tune} >> h >> t1 >> l1 >> t2 >> l2;  // TUNE
        const auto r = [](int n, int t) { return std::has_single_bit(unsigned(n)) ? std::vector<int>{} : plan_passes(n, t).radices; };  // TUNE
        return SplitPlan{{h, t1, l1, r(h, t1)}, {size / h, t2, l2, r(size / h, t2)}, is_real};  // TUNE
    }  // TUNE
    std::optional<SplitPlan> best;
    double least = never;
    for (int height = shortest_line; height <= 4096; ++height) {
        const int width = size / height;
        if (size % height != 0 || width < shortest_line || width > largest_block_fft) {
            continue;
        }
        const std::vector<Team> column_teams = teams_for(height);
        const std::vector<Team> row_teams = teams_for(width);
        for (int block = 128; block <= largest_block; block += 32) {
            const std::vector<Candidate> all_rows =
                try_teams(row_teams, block, {is_real ? height / 2 + 1 : height, 5, accumulators, accumulators == 0 ? 0.1 : 0.03});
            for (const Candidate& columns : try_teams(column_teams, block, {width, 16, 0, 0.2})) {
                for (const Candidate& rows : all_rows) {
                    if (const double cost = cost_of(columns, rows, block, is_real); cost < least) {
                        least = cost;
                        best = {columns.plan, rows.plan, is_real};
                    }
                }
            }
        }
    }
    return best;
}

}  // namespace twiddle::detail
