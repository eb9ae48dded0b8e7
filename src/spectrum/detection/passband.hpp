// Tells a receiver's passband from its filter's skirts and from signals, in one spectrum.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "spectrum/detection/cells.hpp"

namespace twiddle::detail {

/// It reorders the values, of which there must be some.
template <class Value>
Value median_of(std::vector<Value>& values) {
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

/// The median of a mean of so many exponential values, over its expected value (Wilson and
/// Hilferty).
inline double median_shortfall(double looks) {
    return std::pow(1 - 1 / (9 * looks), 3);
}

/// The band is cut into at most 128 parts. A plateau is a level that an eighth of the parts share.
/// The noise is the lowest plateau that is not the stopband of a filter.
class Passband {
public:
    /// Each of the `levels` is linear, and is the mean of so many independent `looks`.
    Passband(std::span<const double> levels, double looks) : levels_(levels) {
        const double all = looks * static_cast<double>(levels.size());
        const auto parts =
            std::min(static_cast<Index>(std::clamp(all / 64, 1.0, 128.0)), std::ssize(levels));
        tolerance_ = 1 + 8 * std::sqrt(static_cast<double>(parts) / all);
        heights_.resize(static_cast<std::size_t>(parts));
        std::vector<double> values;
        for (Index part = 0; part < parts; ++part) {
            values.clear();
            sample(part, 256, values);
            heights_[static_cast<std::size_t>(part)] = 10 * std::log10(median_of(values) + 1e-300);
        }
    }

    /// The median of the levels in the parts of the band that hold the passband's noise.
    [[nodiscard]] double median() const {
        const bool has_shape = heights_.size() >= 8;
        const double noise = has_shape ? noise_height() : 0;
        std::vector<double> values;
        for (Index part = 0; part < std::ssize(heights_); ++part) {
            if (!has_shape || std::abs(height(part) - noise) <= 2 + tolerance_) {
                sample(part, 65536 / std::ssize(heights_), values);
            }
        }
        return median_of(values);
    }

private:
    /// Appends the levels of a part, or about `most` of them if there are many more.
    void sample(Index part, Index most, std::vector<double>& values) const {
        const Index first = part * std::ssize(levels_) / std::ssize(heights_);
        const Index last = (part + 1) * std::ssize(levels_) / std::ssize(heights_);
        for (Index bin = first; bin < last; bin += ((last - first) / most) | 1) {
            values.push_back(levels_[static_cast<std::size_t>(bin)]);
        }
    }

    [[nodiscard]] double height(Index part) const {
        return heights_[static_cast<std::size_t>(part) % heights_.size()];
    }

    /// The lowest plateau of these parts, or failing that the level that most of them share.
    [[nodiscard]] double plateau(Extent parts) const {
        std::vector<double> sorted;
        for (Index part = parts.first; part < parts.last; ++part) {
            sorted.push_back(height(part));
        }
        std::ranges::sort(sorted);
        const auto around = [&](double level, double reach) {
            return std::span{std::ranges::lower_bound(sorted, level - reach),
                             std::ranges::upper_bound(sorted, level + reach)};
        };
        const std::size_t enough = std::max<std::size_t>(heights_.size() / 8, 3);
        double level = std::ranges::max(sorted, {}, [&](double each) {
            return std::min(around(each, tolerance_).size(), enough);
        });
        for (int round = 0; round < 4; ++round) {
            const std::span near = around(level, 2 + tolerance_);
            level = near[near.size() / 2];
        }
        return level;
    }

    /// The longest run of these parts over a level. One in the whole band may wrap around its ends.
    [[nodiscard]] Extent longest_over(Extent parts, double level) const {
        const Index last = parts.last + (parts.size() == std::ssize(heights_) ? parts.last : 0);
        Extent longest;
        for (Extent run{parts.first, parts.first}; run.last < last;) {
            if (height(run.last++) <= level) {
                run.first = run.last;
            }
            longest = run.size() > longest.size() ? run : longest;
        }
        return longest;
    }

    [[nodiscard]] double noise_height() const {
        const Index all = std::ssize(heights_);
        Extent parts{0, all};
        double level = plateau(parts);
        while (true) {
            parts = longest_over(parts, level + 2 + tolerance_);
            if (parts.size() < std::max<Index>(all / 8, 3)) {
                return level;
            }
            const double top = plateau(parts);
            const double rise = top - level;
            // A signal falls from 3 dB to 13 dB under its top in less of the band than a filter.
            const Index edges = longest_over(parts, top - std::min(13.0, 0.8 * rise)).size() -
                                longest_over(parts, top - std::min(3.0, 0.2 * rise)).size();
            const bool steep = edges <= std::max<Index>(all / 32, 1);
            const bool wide = 2 * parts.size() > all;
            const bool deep = rise > 50;
            // A stopband has lobes and nulls, where noise is flat.
            const auto even = std::ranges::count_if(
                heights_, [&](double each) { return std::abs(each - level) < tolerance_; });
            const bool flat = 3 * even > 2 * (all - parts.size());
            if (deep ? steep && flat && !wide : steep || !wide) {
                return level;
            }
            level = top;
        }
    }

    std::span<const double> levels_;
    std::vector<double> heights_;  ///< the median of each part, in decibels
    double tolerance_;             ///< in decibels, for the heights of one plateau
};

}  // namespace twiddle::detail
