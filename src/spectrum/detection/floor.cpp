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
constexpr Index many_rows = 32;
/// A line that is more than this over the noise is found as bursts are.
constexpr float strongest_line = 30;
/// The ratio that is given to a column in a wide signal.
constexpr float not_a_line = 1000;

/// Calls `visit` with each longest run of indices under `size` for which `holds` is true.
template <class Holds, class Visit>
void for_runs(Index size, Holds holds, Visit visit) {
    for (Index first = 0; first < size; ++first) {
        Index last = first;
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

void raise_to(Levels& levels, float least) {
    std::ranges::transform(levels, levels.begin(),
                           [least](float at) { return std::max(at, least); });
}

Extent part_of(const Cells& cells, Index part, Index parts) {
    return {cells.rows() * part / parts, cells.rows() * (part + 1) / parts};
}

TWIDDLE_ALSO_FOR_AVX2 void add_mean(const Cells& cells, Extent rows, float* mean) {
    const float share = 1 / static_cast<float>(rows.size());
    for (Index row = rows.first; row < rows.last; ++row) {
        std::transform(mean, mean + cells.columns, cells.row(row), mean,
                       [share](float sum, float power) { return sum + share * power; });
    }
}

/// The means of `parts` equal parts of the rows, as rows themselves.
Levels part_means(const Cells& cells, Index parts) {
    Levels means(parts * cells.columns);
    for (Index part = 0; part < parts; ++part) {
        add_mean(cells, part_of(cells, part, parts), &means[part * cells.columns]);
    }
    return means;
}

TWIDDLE_ALSO_FOR_AVX2 Levels lowest_of(const Cells& cells, Extent rows) {
    Levels lowest(cells.columns, huge);
    for (Index row = rows.first; row < rows.last; ++row) {
        std::transform(lowest.begin(), lowest.end(), cells.row(row), lowest.begin(),
                       [](float a, float b) { return std::min(a, b); });
    }
    return lowest;
}

/// A level that each column falls to in three of 16 parts of the rows. One dropout cannot set it.
TWIDDLE_ALSO_FOR_AVX2 Levels quiet_level(const Cells& cells) {
    const Index parts = std::min<Index>(cells.rows(), 16);
    Levels first(cells.columns, huge);
    Levels second = first;
    Levels third = first;
    for (Index part = 0; part < parts; ++part) {
        Levels low = lowest_of(cells, part_of(cells, part, parts));
        for (Levels* const rank : {&first, &second, &third}) {
            for (std::size_t column = 0; column < low.size(); ++column) {
                const float kept = (*rank)[column];
                const float next = low[column];
                (*rank)[column] = std::min(kept, next);
                low[column] = std::max(kept, next);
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
/// `level`, and leaves out cells that are more than two standard deviations over it, and dropouts.
TWIDDLE_ALSO_FOR_AVX2 Levels mean_between_bursts(const Cells& cells, Levels level, double looks) {
    const auto cut = static_cast<float>(1 + 2 / std::sqrt(looks));
    const auto bias = static_cast<float>(censored_mean(looks, cut));

    std::ranges::transform(level, level.begin(), [cut](float quiet) { return cut * quiet; });
    for (int round = 0; round < 3; ++round) {
        Levels sums(level.size());
        Levels counts(level.size());
        for (Index row = 0; row < cells.rows(); ++row) {
            const float* const power = cells.row(row);
            for (std::size_t column = 0; column < level.size(); ++column) {
                const bool is_kept = std::min(cut * level[column] - power[column],
                                              power[column] - level[column] / 64) >= 0;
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
Levels running_median(const Levels& levels, Index reach, Index least) {
    const Index size = std::ssize(levels);
    Levels medians(levels.size());
    Levels sorted;
    Extent held;
    for (Index column = 0; column < size; ++column) {
        const Index own = std::max(std::min({reach, column, size - 1 - column}), least);
        const Index width = std::min(2 * own + 1, size);
        const Index first = std::clamp<Index>(column - own, 0, size - width);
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
Levels running_extreme(Levels levels, Index width, Order order) {
    for (Index covered = 1; covered < width;) {
        const Index step = std::min(covered, width - covered);
        for (Index index = 0; index + step < std::ssize(levels); ++index) {
            levels[index] = std::min(levels[index], levels[index + step], order);
        }
        levels.resize(levels.size() - step);
        covered += step;
    }
    return levels;
}

/// The morphological opening, which cuts off each hump that is narrower than `width`.
Levels opening(const Levels& levels, Index width) {
    Levels lows = running_extreme(levels, width, std::less{});
    lows.insert(lows.begin(), width - 1, 0);
    lows.insert(lows.end(), width - 1, 0);
    return running_extreme(std::move(lows), width, std::greater{});
}

/// Replaces the humps of emitters that never pause by the noise beside them.
Levels without_emitters(Levels smooth, const Levels& steady, float passband) {
    const Index size = std::ssize(smooth);
    const Index edge = size / 64 + 2;
    Levels base = opening(smooth, size / 8 + 1);
    const auto at = [&](Index column) { return smooth[std::clamp<Index>(column, 0, size - 1)]; };
    const auto is_high = [&](Index column) { return base[column] > 2.5F * passband; };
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
    for (Index column = 0; column < size; ++column) {
        base[column] = std::max(base[column], std::min(smooth[column], passband));
        excess[column] = smooth[column] / base[column];
    }
    const auto is_raised = [&](Index column) { return excess[column] > 1.3F; };
    for_runs(size, is_raised, [&](Extent run) {
        // An emitter that is too narrow to show in the median still lifts it.
        const bool is_narrow = run.size() < 24 && highest(steady, run) > 4 * highest(base, run);
        if (is_narrow || highest(excess, run) > 4) {
            std::copy(base.begin() + run.first, base.begin() + run.last, &smooth[run.first]);
        }
    });
    return smooth;
}

struct Lines {
    Levels
        ratios;  ///< of the steady power to the noise. A weak line that wavers counts at its mean.
    Levels contrast;  ///< of each column to its neighbours, in the part of the rows where each is
                      ///< lowest
};

Lines measure_lines(const Cells& cells, const Cells& coarse, Levels steady, const Levels& noise,
                    const NoiseStatistics& statistics) {
    const Index parts = cells.rows() / many_rows;
    Levels contrast = lowest_of({part_means(coarse, parts), cells.columns}, {0, parts});
    raise_to(contrast, std::numeric_limits<float>::min());
    std::ranges::transform(contrast, running_median(contrast, 24, 4), contrast.begin(),
                           std::divides{});
    std::vector<Index> lines;
    for (Index column = 0; column < cells.columns; ++column) {
        if (contrast[column] > 1.5F) {
            lines.push_back(column);
        }
    }
    if (!lines.empty()) {
        Levels powers;
        for (Index row = 0; row < cells.rows(); ++row) {
            std::ranges::transform(lines, std::back_inserter(powers),
                                   [&](Index column) { return cells.row(row)[column]; });
        }
        const Cells own{powers, std::ssize(lines)};
        const Levels quiet = quiet_level({part_means(own, coarse.rows()), own.columns});
        const Levels means = mean_between_bursts(own, quiet, statistics.looks(1, 1));
        const Levels most = part_means(own, 1);
        for (std::size_t line = 0; line < lines.size(); ++line) {
            steady[lines[line]] = std::max(steady[lines[line]], std::min(means[line], most[line]));
        }
    }
    std::ranges::transform(steady, noise, steady.begin(), std::divides{});
    return {std::move(steady), std::move(contrast)};
}

}  // namespace

void NoiseFloor::update(const Cells& cells, const NoiseStatistics& statistics) {
    const Index rows = cells.rows();
    const bool has_many = rows >= many_rows;
    // Means of three rows tell noise from a weak signal better than single cells do.
    const Levels triples = part_means(cells, has_many ? rows / 3 : 1);
    const Cells coarse{triples, cells.columns};
    Levels steady = part_means(coarse, 1);
    // Rounding to single precision leaves spurs under this, in a signal that has no noise.
    float least = std::max(1e-12F * std::ranges::max(steady), 1e-30F);
    // Leaving out the high cells costs some of the looks.
    const double kept = has_many ? 0.6 : 1;
    const double looks = kept * statistics.looks(rows, 1);
    if (has_many) {
        steady = mean_between_bursts(coarse, quiet_level(coarse), statistics.looks(3, 1));
    }
    raise_to(steady, least);
    const auto shortfall = static_cast<float>(median_shortfall(looks));
    const std::vector<double> levels(steady.begin(), steady.end());
    const auto passband = static_cast<float>(Passband(levels, looks).median()) / shortfall;
    const bool silent = passband < 2 * least;
    // What leaks from the passband into a stopband rises and falls in all of its columns at once.
    least = std::max(
        least, passband * static_cast<float>(std::clamp(30 * statistics.leakage(), 1e-6, 0.1)));
    raise_to(steady, least);

    const auto reach = static_cast<Index>(std::clamp(500 / looks, 8.0, 128.0));
    const auto least_reach = static_cast<Index>(std::clamp(100 / looks, 2.0, 128.0));
    Levels smooth = running_median(steady, reach, least_reach);
    std::ranges::transform(smooth, smooth.begin(), [&](float at) { return at / shortfall; });
    follow(without_emitters(smooth, steady, passband));
    raise_to(noise_, least);
    silent_ = silent;

    const Index width = std::min(2 * reach + 1, cells.columns);
    uncertainty_ = std::exp(2.5 / std::sqrt(kept * statistics.looks(rows, width)));
    background_ = noise_;
    if (!has_many) {
        carriers_.clear();
        return;
    }
    auto [ratios, contrast] = measure_lines(cells, coarse, steady, noise_, statistics);
    for (std::size_t column = 0; column < ratios.size(); ++column) {
        const bool is_narrow =
            ratios[column] < 2.2F * contrast[column] && smooth[column] < 4 * noise_[column];
        const bool is_known = !lines_.empty() && lines_[column] < strongest_line &&
                              ratios[column] < 2.5F * lines_[column];
        ratios[column] = is_narrow || is_known ? std::max(ratios[column], 0.8F) : not_a_line;
    }
    find_lines(ratios, 1 / std::sqrt(looks));
}

/// The noise follows a fall or a small rise at once. A greater rise is a signal until it has lasted
/// long, or for a short time if it is a change of gain, which lifts the whole band.
void NoiseFloor::follow(const Levels& measured) {
    if (silent_) {
        noise_ = measured;
        held_.assign(measured.size(), 0);
        return;
    }
    Levels rises(measured.size());
    std::ranges::transform(measured, noise_, rises.begin(), std::divides{});
    const auto low = rises.begin() + std::ssize(rises) / 20;
    std::ranges::nth_element(rises, low);
    const float allowed = 1.6F * std::clamp(*low, 1.0F, 2.0F);
    const int patience = *low > 1.6F ? 2 : 64;
    for (std::size_t column = 0; column < noise_.size(); ++column) {
        if (measured[column] <= allowed * noise_[column] || ++held_[column] > patience) {
            noise_[column] = measured[column];
            held_[column] = 0;
        }
    }
}

/// A weak line would cross a threshold now and then, and so become many bursts. It is made part of
/// the background instead, unless it came on suddenly.
void NoiseFloor::find_lines(const Levels& ratios, double deviation) {
    const bool is_first = lines_.empty();
    lines_.resize(noise_.size());
    const Index size = std::ssize(lines_);
    const Levels old = lines_;
    for (Index column = 0; column < size; ++column) {
        const Extent near = widened({column, column + 1}, 2, size);
        // What was part of a signal becomes a line only if all that is near it does.
        const bool is_beside = old[column] == not_a_line && highest(ratios, near) == not_a_line;
        if (is_first || (ratios[column] < old[column] / 2 && !is_beside)) {
            lines_[column] = ratios[column];
        } else if (!is_beside && ratios[column] < 2.5F * old[column] &&
                   highest(ratios, near) < 2.5F * highest(old, near)) {
            lines_[column] += (ratios[column] - old[column]) / 3;
        }
    }
    const std::vector<Extent> before = std::move(carriers_);
    carriers_.clear();
    const auto is_line = [&](Index column) { return lines_[column] > 1 + 2 * deviation; };
    for_runs(std::ssize(lines_), is_line, [&](Extent run) {
        const float peak = highest(lines_, run);
        const Extent around = widened(run, 1, std::ssize(ratios));
        const auto next = std::ranges::upper_bound(before, run.first, {}, &Extent::last);
        const bool was_listed = next != before.end() && next->first < run.last;
        if (peak > strongest_line || (peak < 4 && !was_listed && highest(ratios, around) > 10)) {
            return;
        }
        for (Index column = run.first; column < run.last; ++column) {
            background_[column] *= lines_[column];
        }
        const double needed = was_listed ? 1.5 : is_first ? 3.5 : 7;
        if (peak > needed + 6 * deviation) {
            carriers_.push_back(run);
        }
    });
}

}  // namespace twiddle::detail
