#include "stream/latencies.hpp"

#include <algorithm>
#include <cmath>

namespace twiddle::detail {

void Latencies::add(double seconds) {
    const double position = std::log2(std::max(seconds, shortest) / shortest) * bins_per_octave;
    ++bins_.at(std::min(static_cast<std::size_t>(position), bins_.size() - 1));
    ++count_;
    max_ = std::max(max_, seconds);
}

double Latencies::percentile(double share) const {
    double remaining = share * static_cast<double>(count_);
    double middle = 0.5;
    for (const std::uint64_t count : bins_) {
        remaining -= static_cast<double>(count);
        if (remaining <= 0) {
            break;
        }
        ++middle;
    }
    return std::min(shortest * std::exp2(middle / bins_per_octave), max_);
}

}  // namespace twiddle::detail
