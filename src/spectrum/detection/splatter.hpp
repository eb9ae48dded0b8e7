// Tells what a strong signal spills into other columns from signals of their own.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "spectrum/detection/ratios.hpp"

namespace twiddle::detail {

class SplatterTest {
public:
    SplatterTest(Ratios& ratios, const BoxSearch& options) : ratios_(ratios), options_(options) {}

    /// Whether a box is the key click, the skirt or a side lobe of a stronger one. Those fall at
    /// least with the square of the distance, and fill the columns between the two. `needed` is the
    /// threshold for the box.
    [[nodiscard]] bool is_splatter(const Found& whole, Found source, double needed) {
        const Found box =
            significant_part(whole, widened(source.rows, options_.frame_rows, ratios_.rows()));
        const Index offset = middle(box.columns) - middle(source.columns);
        if (options_.wraps && 2 * std::abs(offset) > ratios_.columns()) {
            source.columns.first += offset > 0 ? ratios_.columns() : -ratios_.columns();
            source.columns.last += offset > 0 ? ratios_.columns() : -ratios_.columns();
        }
        const Index above = box.columns.last - source.columns.last;
        const Index beyond = std::max(above, source.columns.first - box.columns.first);
        const Index gap = std::max<Index>(-shared(box.columns, source.columns).size(), 0);
        const auto width = static_cast<double>(source.columns.size());
        const double distance = width / 2 + static_cast<double>(3 * gap + beyond) / 4;
        const double most = source.level * width * (1 + width / 8) / (distance * distance);
        const Extent rows =
            shared(box.rows, widened(source.rows, options_.frame_rows, ratios_.rows()));
        const bool is_during = 4 * rows.size() >= 3 * box.rows.size();
        if (beyond > 0 && is_during && gap < 8 * source.columns.size() &&
            is_mirrored(box, source)) {
            return true;
        }
        if (beyond <= 0 || most < 0.3 || box.level > most + needed) {
            return false;
        }
        // So near the noise, the test of the columns between would be a guess.
        if (box.level < 2.5 && most > 1 && 4 * rows.size() > box.rows.size()) {
            return true;
        }
        if (gap > 2) {
            const Extent side = above > 0 ? Extent{box.columns.first - gap / 2, box.columns.first}
                                          : Extent{box.columns.last, box.columns.last + gap / 2};
            const double between = ratios_.typical_column({box.rows, side});
            return between > 1.2 && box.level < 2 * needed * between;
        }
        if (!is_during ||
            (box.rows.size() < source.rows.size() / 2 && is_flat_across(box, source))) {
            return false;
        }
        return box.rows.size() <= options_.frame_rows + 1 ||
               4 * box.rows.size() > 3 * source.rows.size() ||
               box.level < 2 * needed * ratios_.typical({source.rows, box.columns}, box, true);
    }

private:
    /// Whether there is as much power on the other side of a source, as there is for its sidebands.
    /// Steady neighbours on a raster have that too, but they leave the noise between them.
    [[nodiscard]] bool is_mirrored(const Found& box, const Found& source) {
        const Index sum = source.columns.first + source.columns.last;
        const Extent mirror{sum - box.columns.last, sum - box.columns.first};
        const Index gap = -shared(box.columns, source.columns).size();
        // Half a band from the source, the mirror image wraps around onto the box itself.
        const Index turn =
            mirror.first < box.columns.first ? ratios_.columns() : -ratios_.columns();
        if (shared(mirror, box.columns).size() > 0 ||
            shared({mirror.first + turn, mirror.last + turn}, box.columns).size() > 0 ||
            (!options_.wraps && (mirror.first < 2 || mirror.last + 2 > ratios_.columns()))) {
            return false;
        }
        const std::span levels =
            ratios_.column_levels({box.rows, {mirror.first - 2, mirror.last + 2}});
        const double mean =
            std::reduce(levels.begin(), levels.end(), 0.0) / static_cast<double>(levels.size());
        const double share = (mean - 1) / (box.level - 1) * static_cast<double>(mirror.size() + 4) /
                             static_cast<double>(mirror.size());
        const Index near = std::min(box.columns.last, source.columns.last);
        return share > 0.4 && share < (box.rows.size() <= 2 * options_.frame_rows ? 10 : 2.5) &&
               (gap <= 2 ||
                (source.rows.size() < ratios_.rows() &&
                 4 * box.rows.size() > 3 * source.rows.size()) ||
                ratios_.typical_column({box.rows, {near, near + gap}}) > 1.2);
    }

    /// A short box, cut to these rows if the rest of it could be noise.
    [[nodiscard]] Found significant_part(const Found& box, Extent rows) const {
        Found part{{shared(box.rows, rows), box.columns}};
        const Index others = box.rows.size() - part.rows.size();
        if (others == 0 || others > 32 || part.rows.size() <= 0) {
            return box;
        }
        const auto [sum, count] = ratios_.total(box);
        const auto [part_sum, part_count] = ratios_.total(part);
        part.level = part_sum / std::max(part_count, 1.0);
        const double limit = ratios_.threshold({{0, others}, box.columns}) * (count - part_count);
        return part.level > box.level && sum - part_sum < limit ? part : box;
    }

    /// Whether a box reaches far to both sides of a source, and does not fall off as a click does.
    [[nodiscard]] bool is_flat_across(const Found& box, const Found& source) {
        const auto [first, last] = box.columns;
        const Index below = source.columns.first - first;
        const Index above = last - source.columns.last;
        const Index third = std::max(below, above) / 3;
        if (std::min(below, above) <= 0 || third < 8 || box.level < 5) {
            return false;
        }
        const Index outer = above > below ? last - third : first;
        const Index inner = above > below ? source.columns.last : source.columns.first - third;
        const double far = ratios_.typical_column({box.rows, {outer, outer + third}});
        return far > 5 && far < 3 * box.level &&
               ratios_.typical_column({box.rows, {inner, inner + third}}) < 2.5 * far;
    }

    Ratios& ratios_;
    const BoxSearch& options_;
};

}  // namespace twiddle::detail
