// Groups bursts of about the same centre and bandwidth.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "twiddle/detection.hpp"

namespace twiddle::detail {

/// Sums over the bursts of one emitter. Frequencies are in columns.
struct BurstGroup {
    std::size_t count = 1;
    double centers = 0;
    double widths = 0;
    double samples = 0;
    double energy = 0;  ///< power times samples
    double noise = 0;   ///< the same for the noise in their bands

    [[nodiscard]] double center() const { return centers / static_cast<double>(count); }
    [[nodiscard]] double width() const { return widths / static_cast<double>(count); }
};

class BurstGroups {
public:
    /// `lobe` is the width of a tone, under which bandwidths cannot be told apart.
    explicit BurstGroups(double lobe) : lobe_(lobe) {}

    /// Adds bursts to the nearest group whose bandwidth is within a factor of two of theirs, and
    /// whose centre is within a third of that bandwidth. If there is none they start a group,
    /// unless there are too many. Returns the group's index.
    std::optional<std::size_t> add(const BurstGroup& bursts) {
        const double width = bursts.width() + lobe_;
        const int octave = std::ilogb(width);
        std::optional<std::size_t> nearest;
        double least = 1;
        for (int near = octave - 1; near <= octave + 1; ++near) {
            const auto last = places_.upper_bound({near, bursts.center() + width});
            for (auto at = places_.lower_bound({near, bursts.center() - width}); at != last; ++at) {
                const BurstGroup& group = groups_[at->second];
                const double other = group.width() + lobe_;
                const double distance =
                    std::max(std::abs(std::log2(width / other)),
                             6 * std::abs(bursts.center() - group.center()) / (width + other));
                if (distance < least) {
                    least = distance;
                    nearest = at->second;
                }
            }
        }
        if (nearest) {
            BurstGroup& group = groups_[*nearest];
            group = {group.count + bursts.count,   group.centers + bursts.centers,
                     group.widths + bursts.widths, group.samples + bursts.samples,
                     group.energy + bursts.energy, group.noise + bursts.noise};
        } else if (groups_.size() < DetectionOptions::max_bursts) {
            nearest = groups_.size();
            places_.emplace(std::pair{octave, bursts.center()}, *nearest);
            groups_.push_back(bursts);
        }
        return nearest;
    }

    [[nodiscard]] const std::vector<BurstGroup>& groups() const { return groups_; }

private:
    double lobe_;
    std::vector<BurstGroup> groups_;
    /// The groups, by the octave of the bandwidth and by the centre that each began with.
    std::multimap<std::pair<int, double>, std::size_t> places_;
};

}  // namespace twiddle::detail
