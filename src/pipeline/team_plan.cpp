// Costs are rough counts of a thread's instructions for one frame.
#include "pipeline/team_plan.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>

#include "twiddle/detail/mixed_passes.hpp"

namespace twiddle::pipeline {
namespace {

using detail::parts_of;
using detail::stages::Content;

constexpr int warp_size = 32;
constexpr int most_threads = 1024;
constexpr int widest_radix = 32;
constexpr double never = std::numeric_limits<double>::infinity();

/// The registers that a thread may give to a frame, which leaves the rest for all else.
int most_registers(int threads) {
    constexpr int of_a_block = 40960;
    return std::min(of_a_block / 128 / parts_of(threads, 128), 128);
}

double dft_cost(int radix) {
    const int prime = detail::smallest_prime_of(radix);
    const int power = detail::first_prime_power_of(radix);
    if (prime == 2 && power == radix) {
        return (radix <= 4 ? 2 : 2.3) * radix * detail::log2_of(radix);
    }
    if (prime == radix) {
        return (radix - 1) * (radix + 4);
    }
    const int first = power != radix ? power : prime;
    const int second = radix / first;
    return second * dft_cost(first) + first * dft_cost(second) +
           (power != radix ? 0 : 4 * (first - 1) * (second - 1));
}

struct Passes {
    double cost = never;
    int points = 0;
    std::vector<int> radices{};
};

/// The cheapest passes of one transform by one team.
class PassSearch {
public:
    PassSearch(int size, int threads) : size_(size), threads_(threads) {}

    Passes best() {
        Passes passes = size_ == 1 ? Passes{0, 1, {1}} : from(1);
        if (passes.cost != never && size_ != 1) {
            if (!is_whole(passes.radices.back())) {
                passes.radices.push_back(1);
            }
            if (!is_whole(passes.radices.front())) {
                passes.radices.insert(passes.radices.begin(), 1);
            }
        }
        return passes;
    }

private:
    /// Whether every thread has a butterfly in every round.
    [[nodiscard]] bool is_whole(int radix) const { return size_ / radix % threads_ == 0; }

    [[nodiscard]] double exchange_cost(int points) const {
        return 4 * points + (warp_size % threads_ == 0 ? 4 : 30);
    }

    /// The passes that follow once transforms of `span` are complete.
    const Passes& from(int span) {
        const auto [known, is_new] = from_.try_emplace(span, Passes{span == size_ ? 0 : never});
        Passes& best = known->second;
        for (int radix = 2; is_new && radix <= std::min(widest_radix, size_ / span); ++radix) {
            const int points = parts_of(size_ / radix, threads_) * radix;
            if (size_ / span % radix != 0 || 2 * points > most_registers(threads_)) {
                continue;
            }
            const bool is_last = span * radix == size_;
            const int rounds = points / radix;
            const int twiddle_sets = threads_ % span == 0 ? 1 : rounds;
            const int exchanges =
                (span == 1 && is_whole(radix) ? 0 : 1) + (is_last && !is_whole(radix) ? 1 : 0);
            const Passes& rest = from(span * radix);
            const double cost = rest.cost + rounds * dft_cost(radix) +
                                (span == 1 ? 0 : (radix - 1) * (4 * rounds + 3 * twiddle_sets)) +
                                exchanges * exchange_cost(points);
            if (cost < best.cost) {
                best = {cost, std::max(points, rest.points), {radix}};
                best.radices.insert(best.radices.end(), rest.radices.begin(), rest.radices.end());
            }
        }
        return best;
    }

    int size_;
    int threads_;
    std::map<int, Passes> from_;
};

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
        const Passes passes = PassSearch{size, threads}.best();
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

bool has_small_factors(int size) {
    for (const int prime : {2, 3, 5, 7}) {
        while (size % prime == 0) {
            size /= prime;
        }
    }
    return size == 1;
}

std::optional<TeamPlan> plan_team(std::span<const Content> contents, std::span<const int> sizes) {
    // Teams that divide the longest transform come first. A list that keeps one size always has
    // one, which the modem's forms count on.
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
