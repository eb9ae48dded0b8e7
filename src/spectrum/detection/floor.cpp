#include "spectrum/detection/floor.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "core/clones.hpp"
#include "spectrum/detection/passband.hpp"

namespace twiddle::detail {
namespace {

using Levels = std::vector<float>;

constexpr float huge = std::numeric_limits<float>::max();
/// Fewer rows are too few to tell a column's pauses from its noise.
constexpr std::ptrdiff_t many_rows = 32;

/// Calls `visit` with each longest run of indices under `size` for which `holds` is true.
template <class Holds, class Visit>
void for_runs(std::ptrdiff_t size, Holds holds, Visit visit) {
    for (std::ptrdiff_t first = 0; first < size; ++first) {
        std::ptrdiff_t last = first;
        while (last < size && holds(last)) {
            ++last;
        }
        if (last > first) {
            visit(Extent{first, last});
        }
        first = last;
    }
}

float highest(const Levels& levels, Extent part) {
    return *std::max_element(levels.begin() + part.first, levels.begin() + part.last);
}

TWIDDLE_ALSO_FOR_AVX2 Levels mean_of(const Cells& cells, Extent rows) {
    Levels mean(cells.columns);
    const float share = 1 / static_cast<float>(rows.size());
    for (std::ptrdiff_t row = rows.first; row < rows.last; ++row) {
        std::transform(mean.begin(), mean.end(), cells.row(row), mean.begin(),
                       [share](float sum, float power) { return sum + share * power; });
    }
    return mean;
}

/// Each column's lowest mean over `length` rows.
TWIDDLE_ALSO_FOR_AVX2 Levels lowest_mean(const Cells& cells, Extent rows, std::ptrdiff_t length) {
    Levels lowest(cells.columns, huge);
    const std::ptrdiff_t parts = std::max<std::ptrdiff_t>(rows.size() / length, 1);
    for (std::ptrdiff_t part = 0; part < parts; ++part) {
        const Levels mean = mean_of(cells, {rows.first + rows.size() * part / parts,
                                            rows.first + rows.size() * (part + 1) / parts});
        std::ranges::transform(lowest, mean, lowest.begin(),
                               [](float a, float b) { return std::min(a, b); });
    }
    return lowest;
}

/// A level that each column falls to in three of 16 parts of the rows. One dropout cannot set it.
TWIDDLE_ALSO_FOR_AVX2 Levels quiet_level(const Cells& cells) {
    constexpr std::ptrdiff_t parts = 16;
    Levels first(cells.columns, huge);
    Levels second = first;
    Levels third = first;
    for (std::ptrdiff_t part = 0; part < parts; ++part) {
        Levels low =
            lowest_mean(cells, {cells.rows() * part / parts, cells.rows() * (part + 1) / parts}, 3);
        for (Levels* const rank : {&first, &second, &third}) {
            for (std::size_t column = 0; column < low.size(); ++column) {
                const float kept = (*rank)[column];
                const float next = low[column];
                (*rank)[column] = kept < next ? kept : next;
                low[column] = kept < next ? next : kept;
            }
        }
    }
    return third;
}

/// The mean of the values under `cut` of a gamma distribution whose mean is 1.
double censored_mean(double shape, double cut) {
    double term = 1;
    double sum = 1;
    for (double order = shape + 1; term > 1e-9 * sum; ++order) {
        term *= shape * cut / order;
        sum += term;
    }
    return 1 - 1 / sum;
}

/// The mean of each column while no burst is in it. The estimate rises from the column's quiet
/// level, and leaves out cells that are more than two standard deviations over it.
TWIDDLE_ALSO_FOR_AVX2 Levels mean_between_bursts(const Cells& cells, double looks) {
    const auto cut = static_cast<float>(1 + 2 / std::sqrt(looks));
    const auto bias = static_cast<float>(censored_mean(looks, cut));
    Levels level = quiet_level(cells);
    std::ranges::transform(level, level.begin(), [cut](float quiet) { return cut * quiet; });
    for (int round = 0; round < 3; ++round) {
        Levels sums(level.size());
        Levels counts(level.size());
        for (std::ptrdiff_t row = 0; row < cells.rows(); ++row) {
            const float* const power = cells.row(row);
            for (std::size_t column = 0; column < level.size(); ++column) {
                const bool is_kept = power[column] <= cut * level[column];
                sums[column] += only_if(is_kept, power[column]);
                counts[column] += only_if(is_kept, 1);
            }
        }
        for (std::size_t column = 0; column < level.size(); ++column) {
            level[column] = sums[column] / std::max(counts[column], 1.0F) / bias;
        }
    }
    return level;
}

/// The median of the levels within `reach`. Towards the ends the reach shrinks, so that a skirt
/// keeps its shape, but the median is always of more than `2 * least` levels if there are so many.
Levels running_median(const Levels& levels, std::ptrdiff_t reach, std::ptrdiff_t least) {
    const std::ptrdiff_t size = std::ssize(levels);
    Levels medians(levels.size());
    Levels sorted;
    Extent held;
    for (std::ptrdiff_t column = 0; column < size; ++column) {
        const std::ptrdiff_t own = std::max(std::min({reach, column, size - 1 - column}), least);
        const std::ptrdiff_t width = std::min(2 * own + 1, size);
        const std::ptrdiff_t first = std::clamp<std::ptrdiff_t>(column - own, 0, size - width);
        for (; held.last < first + width; ++held.last) {
            sorted.insert(std::ranges::lower_bound(sorted, levels[held.last]), levels[held.last]);
        }
        for (; held.first < first; ++held.first) {
            sorted.erase(std::ranges::lower_bound(sorted, levels[held.first]));
        }
        medians[column] = sorted[(sorted.size() - 1) / 2];
    }
    return medians;
}

/// The first in `order` of each `width` levels in a row. The result has `width - 1` fewer.
template <class Order>
Levels running_extreme(Levels levels, std::ptrdiff_t width, Order order) {
    for (std::ptrdiff_t covered = 1; covered < width;) {
        const std::ptrdiff_t step = std::min(covered, width - covered);
        for (std::ptrdiff_t index = 0; index + step < std::ssize(levels); ++index) {
            levels[index] = std::min(levels[index], levels[index + step], order);
        }
        levels.resize(levels.size() - step);
        covered += step;
    }
    return levels;
}

/// The morphological opening, which cuts off each hump that is narrower than `width`.
Levels opening(const Levels& levels, std::ptrdiff_t width) {
    Levels lows = running_extreme(levels, width, std::less{});
    lows.insert(lows.begin(), width - 1, 0);
    lows.insert(lows.end(), width - 1, 0);
    return running_extreme(std::move(lows), width, std::greater{});
}

/// Replaces the humps of emitters that never pause by the noise beside them.
Levels without_emitters(Levels smooth, float passband) {
    const std::ptrdiff_t size = std::ssize(smooth);
    const std::ptrdiff_t edge = size / 64 + 2;
    Levels base = opening(smooth, size / 8 + 1);
    const auto at = [&](std::ptrdiff_t column) {
        return smooth[std::clamp<std::ptrdiff_t>(column, 0, size - 1)];
    };
    const auto is_high = [&](std::ptrdiff_t column) { return base[column] > 2.5F * passband; };
    for_runs(size, is_high, [&](Extent run) {
        // A gentle rise is ripple if it is low, and a tilt if it goes on to the end of the band.
        const bool steep = at(run.first + edge) > 3 * at(run.first - edge) ||
                           at(run.last - edge) > 3 * at(run.last + edge);
        const bool inside = run.first > 0 && run.last < size;
        if (steep || (inside && highest(base, run) > 8 * passband)) {
            std::fill(base.begin() + run.first, base.begin() + run.last, passband);
        }
    });
    Levels excess(smooth.size());
    for (std::ptrdiff_t column = 0; column < size; ++column) {
        base[column] = std::max(base[column], std::min(smooth[column], passband));
        excess[column] = smooth[column] / base[column];
    }
    const auto is_raised = [&](std::ptrdiff_t column) { return excess[column] > 1.5F; };
    for_runs(size, is_raised, [&](Extent run) {
        if (highest(excess, run) > 4) {
            std::copy(base.begin() + run.first, base.begin() + run.last, &smooth[run.first]);
        }
    });
    return smooth;
}

}  // namespace

void NoiseFloor::update(const Cells& cells, const NoiseStatistics& statistics) {
    const std::ptrdiff_t rows = cells.rows();
    const bool has_many = rows >= many_rows;
    Levels steady = mean_of(cells, {0, rows});
    // Rounding to single precision leaves spurs under this, in a signal that has no noise.
    const float least = std::max(1e-12F * std::ranges::max(steady), 1e-30F);
    // Leaving out the high cells costs half of the looks.
    const double kept = has_many ? 0.5 : 1;
    const double looks = kept * statistics.looks(rows, 1);
    if (has_many) {
        steady = mean_between_bursts(cells, statistics.looks(1, 1));
    }
    std::ranges::transform(steady, steady.begin(), [&](float at) { return std::max(at, least); });

    const auto reach = static_cast<std::ptrdiff_t>(std::clamp(500 / looks, 8.0, 128.0));
    const auto least_reach = static_cast<std::ptrdiff_t>(std::min(100 / looks, 128.0));
    Levels smooth = running_median(steady, reach, least_reach);
    const auto shortfall = static_cast<float>(median_shortfall(looks));
    std::ranges::transform(smooth, smooth.begin(), [&](float at) { return at / shortfall; });
    const std::vector<double> levels(steady.begin(), steady.end());
    const auto passband = static_cast<float>(Passband(levels, looks).median()) / shortfall;
    follow(without_emitters(smooth, passband), least);
    silent_ = passband < 2 * least;

    const std::ptrdiff_t width = std::min(2 * reach + 1, cells.columns);
    uncertainty_ = std::exp(2.5 / std::sqrt(kept * statistics.looks(rows, width)));
    background_ = noise_;
    if (has_many) {
        // A line is steady only if it is there in every part of the rows.
        std::ranges::transform(steady, lowest_mean(cells, {0, rows}, many_rows), steady.begin(),
                               [](float mean, float low) { return std::min(mean, 2 * low); });
        find_lines(steady, smooth, 1 / std::sqrt(looks));
    } else {
        carriers_.clear();
    }
}

/// The noise follows a fall or a small rise at once. A greater rise is a signal until it has lasted
/// long, or for a short time if it is a change of gain, which lifts the whole band.
void NoiseFloor::follow(const Levels& measured, float least) {
    if (silent_) {
        noise_ = measured;
        held_.assign(measured.size(), 0);
        return;
    }
    std::size_t risen = 0;
    for (std::size_t column = 0; column < noise_.size(); ++column) {
        const bool rose = measured[column] > 1.6F * noise_[column];
        held_[column] = rose ? held_[column] + 1 : 0;
        risen += rose ? 1 : 0;
    }
    const int patience = 20 * risen > 19 * noise_.size() ? 2 : 64;
    for (std::size_t column = 0; column < noise_.size(); ++column) {
        if (held_[column] == 0 || held_[column] > patience) {
            noise_[column] = measured[column];
            held_[column] = 0;
        }
        noise_[column] = std::max(noise_[column], least);
    }
}

/// A weak line would cross a threshold now and then, and so become many bursts. It is made part of
/// the background instead, unless it came on suddenly.
void NoiseFloor::find_lines(const Levels& steady, const Levels& smooth, double deviation) {
    const bool is_first = lines_.empty();
    lines_.resize(noise_.size());
    for (std::size_t column = 0; column < lines_.size(); ++column) {
        const bool is_wide = smooth[column] > 1.5F * noise_[column];
        const float ratio = is_wide && steady[column] < 2 * smooth[column]
                                ? 1
                                : std::max(steady[column] / noise_[column], 0.8F);
        float& line = lines_[column];
        if (is_first || ratio < line / 2) {
            line = ratio;
        } else if (ratio < 2.5F * line) {
            line += (ratio - line) / 3;
        }
    }
    const std::vector<Extent> before = std::move(carriers_);
    carriers_.clear();
    const auto is_line = [&](std::ptrdiff_t column) { return lines_[column] > 1 + 2 * deviation; };
    for_runs(std::ssize(lines_), is_line, [&](Extent run) {
        const float peak = highest(lines_, run);
        if (peak > 30) {
            return;
        }
        for (std::ptrdiff_t column = run.first; column < run.last; ++column) {
            background_[column] *= lines_[column];
        }
        const auto next = std::ranges::upper_bound(before, run.first, {}, &Extent::last);
        const bool was_listed = next != before.end() && next->first < run.last;
        const double needed = was_listed ? 1 : is_first ? 3.5 : 7;
        if (peak > needed + 6 * deviation) {
            carriers_.push_back(run);
        }
    });
}

}  // namespace twiddle::detail
