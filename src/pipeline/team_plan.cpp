// Costs are rough counts of a thread's instructions for one frame.
#include "pipeline/team_plan.hpp"

#include <algorithm>
#include <bit>

#include "fft/pass_plan.hpp"
#include "twiddle/detail/block_passes.hpp"

namespace twiddle::pipeline {
namespace {

using detail::most_registers;
using detail::never;
using detail::parts_of;
using detail::stages::Content;

constexpr int warp_size = 32;
constexpr int most_threads = 1024;

bool takes_usual_passes(int size, int threads) {
    return size >= 32 && std::has_single_bit(static_cast<unsigned>(size)) &&
           threads == size / detail::usual_points(size);
}

struct Candidate {
    TeamPlan plan{};
    double cost = never;  ///< of the whole team
};

Candidate try_team(int threads, std::span<const Content> contents, std::span<const int> sizes) {
    constexpr double for_each_frame = 60;
    constexpr double for_each_point = 2;
    Candidate candidate{{threads, {}}, for_each_frame};
    int registers = 0;
    for (const Content& content : contents) {
        const int points = parts_of(content.length, threads);
        registers = std::max(registers, points * (content.is_real ? 1 : 2));
        candidate.cost += for_each_point * points;
    }
    // Under 16 threads, a team's loads and stores use only part of each cache line that they touch.
    candidate.cost += std::max(16.0 / threads - 1, 0.0) * 2 *
                      parts_of(contents.front().length + contents.back().length, threads);
    for (const int size : sizes) {
        const detail::PassPlan passes = detail::plan_passes(size, threads);
        const bool is_usual = takes_usual_passes(size, threads);
        candidate.plan.radices.push_back(is_usual ? std::vector<int>{} : passes.radices);
        candidate.cost += passes.cost * (is_usual ? 0.7 : 1);
        registers = std::max(registers, 2 * passes.points);
    }
    // Past 32 complex points, few warps fit and little can be held for the next frame.
    // Teams that straddle warps wait for each other, and feel that from 24 points on.
    const bool straddles = threads > warp_size && threads % warp_size != 0;
    const double crowding =
        1 + std::max(registers - 66, 0) / 64.0 + (straddles && registers > 50 ? 0.05 : 0);
    candidate.cost *= registers > most_registers(threads) ? never : threads * crowding;
    return candidate;
}

}  // namespace

std::optional<TeamPlan> plan_team(std::span<const Content> contents, std::span<const int> sizes) {
    // Teams that divide the longest transform come first, since all their threads have work.
    const int longest = sizes.empty() ? 1 : std::ranges::max(sizes);
    Candidate best;
    for (const bool divides : {true, false}) {
        for (int threads = 1; threads <= most_threads; ++threads) {
            if (divides ? !sizes.empty() && longest % threads == 0
                        : std::has_single_bit(static_cast<unsigned>(threads))) {
                Candidate candidate = try_team(threads, contents, sizes);
                if (candidate.cost < best.cost) {
                    best = std::move(candidate);
                }
            }
        }
        if (best.cost != never) {
            return best.plan;
        }
    }
    return std::nullopt;
}

}  // namespace twiddle::pipeline
