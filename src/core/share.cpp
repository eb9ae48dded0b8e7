#include "twiddle/share.hpp"

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle {

Share::Range Share::of(std::uint64_t total) const {
    validate();
    const std::uint64_t each = total / count;
    const std::uint64_t longer = total % count;
    return {index * each + std::min<std::uint64_t>(index, longer), each + (index < longer ? 1 : 0)};
}

std::vector<double> Share::all(const std::vector<double>& numbers) const {
    validate();
    return count == 1 ? numbers : gather(numbers);
}

double Share::sum(double number) const {
    const std::vector<double> numbers = all({number});
    return std::accumulate(numbers.begin(), numbers.end(), 0.0);
}

double Share::max(double number) const {
    return std::ranges::max(all({number}));
}

void Share::validate() const {
    if (index >= count) {
        throw ArgumentError(
            detail::concat("there is no share ", index, " among ", count, "; they count from 0"));
    }
    if (count > 1 && !gather) {
        throw ArgumentError("one of several shares needs a way to gather numbers from the others");
    }
}

}  // namespace twiddle
