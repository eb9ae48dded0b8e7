#include "fft/pass_plan.hpp"

#include <algorithm>
#include <map>

#include "twiddle/detail/mixed_passes.hpp"

namespace twiddle::detail {
namespace {

constexpr int warp_size = 32;
constexpr int widest_radix = 32;

double dft_cost(int radix) {
    const int prime = smallest_prime_of(radix);
    const int power = first_prime_power_of(radix);
    if (prime == 2 && power == radix) {
        return (radix <= 4 ? 2 : 2.3) * radix * log2_of(radix);
    }
    if (prime == radix) {
        return (radix - 1) * (radix + 4);
    }
    const int first = power != radix ? power : prime;
    const int second = radix / first;
    return second * dft_cost(first) + first * dft_cost(second) +
           (power != radix ? 0 : 4 * (first - 1) * (second - 1));
}

class PassSearch {
public:
    PassSearch(int size, int threads) : size_(size), threads_(threads) {}

    PassPlan best() {
        PassPlan passes = size_ == 1 ? PassPlan{0, 1, {1}} : from(1);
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
    const PassPlan& from(int span) {
        const auto [known, is_new] = from_.try_emplace(span, PassPlan{span == size_ ? 0 : never});
        PassPlan& best = known->second;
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
            const PassPlan& rest = from(span * radix);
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
    std::map<int, PassPlan> from_;
};

}  // namespace

bool has_small_factors(int size) {
    for (const int prime : {2, 3, 5, 7}) {
        while (size % prime == 0) {
            size /= prime;
        }
    }
    return size == 1;
}

int most_registers(int threads) {
    constexpr int of_a_block = 40960;
    return std::min(of_a_block / 128 / parts_of(threads, 128), 128);
}

PassPlan plan_passes(int size, int threads) {
    return PassSearch{size, threads}.best();
}

}  // namespace twiddle::detail
