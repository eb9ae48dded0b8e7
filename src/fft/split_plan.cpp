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

/// What a phase does besides its transforms.
struct Duties {
    int lines;
    int instructions;  // for each point
    int accumulators;
    bool streams;  // whether each row of the batch goes to or from device memory
};

struct Candidate {
    PhasePlan plan{};
    double cost = never;  // of all its threads
};

/// How much longer device memory takes when a tile reads or writes runs of so few values.
double cost_of_runs(int lines, int all_lines) {
    const double straddling = all_lines % 4 == 0 ? 1 : 1.05;
    return straddling * (lines >= 16 ? 1 : lines == 8 ? 1.03 : 6.0 / lines);
}

Candidate try_phase(int size, int threads, int block, const Duties& duties) {
    constexpr int for_each_tile = 150;
    const int elements = size / threads;
    const bool is_power = std::has_single_bit(static_cast<unsigned>(size));
    PassPlan passes = plan_passes(size, threads);
    const int most_lines = threads % 2 == 0 ? 32 : 8;
    const int lines = std::min(static_cast<int>(std::bit_floor<unsigned>(block / threads)), most_lines);
    const int registers = 2 * passes.points + duties.accumulators * elements;
    const double crowding = registers <= 48 ? 1 : registers <= 96 ? 1.1 : block <= 256 ? 1.4 : 2.5;
    const double for_a_thread =
        for_each_tile + passes.cost * (is_power ? 0.8 : 1) + duties.instructions * elements;
    return {{size, threads, lines, is_power ? std::vector<int>{} : std::move(passes.radices)},
            for_a_thread * block * parts_of(duties.lines, lines) * crowding *
                (duties.streams ? cost_of_runs(lines, duties.lines) : lines < 4 ? 1.05 : 1)};
}

Candidate plan_phase(int size, int block, const Duties& duties) {
    Candidate best;
    for (int elements = 7; elements <= 32; ++elements) {
        if (size % elements == 0 && size / elements <= block) {
            Candidate candidate = try_phase(size, size / elements, block, duties);
            if (candidate.cost < best.cost) {
                best = std::move(candidate);
            }
        }
    }
    return best;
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
                  passes_name(rows), ", ", rows.lines, ">");
}

std::optional<SplitPlan> plan_split(int size, int accumulators) {
    if (const char* tune = std::getenv("TUNE_SPLIT")) {  // TUNE
        int h, t1, l1, t2, l2;  // TUNE
        std::istringstream{tune} >> h >> t1 >> l1 >> t2 >> l2;  // TUNE
        const auto r = [](int n, int t) { return std::has_single_bit(unsigned(n)) ? std::vector<int>{} : plan_passes(n, t).radices; };  // TUNE
        return SplitPlan{{h, t1, l1, r(h, t1)}, {size / h, t2, l2, r(size / h, t2)}};  // TUNE
    }  // TUNE
    std::optional<SplitPlan> best;
    double least = never;
    for (int height = shortest_line; height <= 4096; ++height) {
        const int width = size / height;
        if (size % height != 0 || width < shortest_line || width > largest_block_fft) {
            continue;
        }
        for (int block = 128; block <= 512; block += 32) {
            const Candidate columns = plan_phase(height, block, {width, 16, 0, true});
            const Candidate rows =
                plan_phase(width, block, {height, 5, accumulators, accumulators == 0});
            // A multiprocessor holds 512 such threads, and a lone block idles at its barriers.
            const int blocks = 512 / block;
            const double cost =
                (columns.cost + rows.cost) * (blocks == 1 ? 1.2 : 1) * 512 / (blocks * block);
            if (cost < least) {
                least = cost;
                best = {columns.plan, rows.plan};
            }
        }
    }
    return best;
}

}  // namespace twiddle::detail
