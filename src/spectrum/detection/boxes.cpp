// Tiles of many shapes are tested against the background. From the strongest down, each tile that
// passes is grown into the most likely box, and that box's cells are taken out of the search.
#include "spectrum/detection/boxes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "core/clones.hpp"
#include "spectrum/detection/passband.hpp"

namespace twiddle::detail {
namespace {

using Index = std::ptrdiff_t;

/// A tile is 1, 2, 4... 32 rows by 1, 2, 4... 256 columns. That makes four tiles for each cell.
constexpr int row_scales = 6;
constexpr int column_scales = 9;
constexpr double tiles_per_cell = 4;
/// Real noise is never quite steady, so a tile must pass the background by 2 dB, however large.
constexpr double least_ratio = 1.6;
/// The ratio of a cell that a box has taken. All others are positive.
constexpr float taken = 0;
constexpr Index lanes = 8;

Index middle(Extent extent) {
    return (extent.first + extent.last) / 2;
}

struct Found : Box {
    double level = 0;  ///< the mean ratio to the background
};

/// The sum of a function of `count` values, in an order that lets the compiler use vectors.
template <class Function>
float sum_of(const float* values, Index count, Function function) {
    std::array<float, lanes> sums{};
    Index index = 0;
    for (; index + lanes <= count; index += lanes) {
#pragma GCC unroll 1
        for (Index lane = 0; lane < lanes; ++lane) {
            sums[lane] += function(values[index + lane]);
        }
    }
    float sum = 0;
    for (; index < count; ++index) {
        sum += function(values[index]);
    }
    for (const float part : sums) {
        sum += part;
    }
    return sum;
}

/// The log of the likelihood that a cell is in a box of this level rather than outside it. It is
/// capped, so that a row or a column joins a box only if about half of its cells belong there. What
/// is over 21 dB under the level is always outside.
struct Evidence {
    explicit Evidence(double level) {
        const double inside = std::max(level, least_ratio);
        const double outside = std::max(inside / 1000, 1.0);
        slope = static_cast<float>(1 / outside - 1 / inside);
        offset = static_cast<float>(std::log(inside / outside));
        cap = std::max(offset, 6 * slope - offset);
    }

    float operator()(float ratio) const {
        const float nats = ratio * slope - offset;
        return only_if(ratio != taken, nats < cap ? nats : cap);
    }

    float slope;
    float offset;
    float cap;
};

/// From the best index of `start`, the extent with the highest sum of `score`. The search in each
/// direction ends where the sum has fallen by `patience`.
template <class Score>
Extent best_extent(Extent start, Index size, double patience, Score score) {
    Index anchor = start.first;
    for (Index index = start.first; index < start.last; ++index) {
        anchor = score(index) > score(anchor) ? index : anchor;
    }
    const auto walk = [&](Index step) {
        Index best = anchor;
        double sum = 0;
        for (Index at = anchor + step; at >= 0 && at < size && sum > -patience; at += step) {
            sum += score(at);
            if (sum > 0) {
                best = at;
                sum = 0;
            }
        }
        return best;
    };
    return {walk(-1), walk(1) + 1};
}

class Search {
public:
    Search(const Cells& cells, const BoxSearch& options)
        : cells_(cells),
          options_(options),
          rows_(cells.rows()),
          columns_(cells.columns),
          nats_(std::log(tiles_per_cell / options.false_alarm_rate)),
          cell_looks_(options.statistics->looks(1, 1)),
          patience_(7 * std::max(64 / options.statistics->looks(8, 8), 1.0)),
          ratios_(std::make_unique_for_overwrite<float[]>(cells.power.size())),
          found_in_row_(rows_) {
        for (int down = 0; down < row_scales; ++down) {
            for (int across = 0; across < column_scales; ++across) {
                limits_[down][across] = static_cast<float>(
                    threshold({{0, 1 << down}, {0, 1 << across}}) * (1 << (down + across)));
            }
        }
        divide();
    }

    std::vector<BoxPower> run() {
        // Single cells go first, since they take the strong signals out of most of the tiles.
        grow_tiles(1, 1);
        grow_tiles(row_scales, column_scales);
        return std::move(powers_);
    }

private:
    /// A run of tiles gives one seed, so the search is repeated for what else the run held.
    void grow_tiles(int heights, std::size_t widths) {
        for (int round = 0; round < 4; ++round) {
            std::vector<Found> seeds = scan(heights, widths);
            if (seeds.empty()) {
                return;
            }
            std::ranges::stable_sort(seeds, std::greater{}, &Found::level);
            for (const Found& seed : seeds) {
                try_seed(seed);
            }
        }
    }

    [[nodiscard]] float* ratios(Index row) const { return ratios_.get() + row * columns_; }

    [[nodiscard]] double threshold(const Box& box) const {
        const double ratio =
            options_.statistics->threshold(box.rows.size(), box.columns.size(), nats_);
        return std::max(ratio * options_.uncertainty, least_ratio);
    }

    TWIDDLE_ALSO_FOR_AVX2 void divide() {
        std::vector<float> inverse(columns_);
        std::ranges::transform(options_.background, inverse.begin(), [](float x) { return 1 / x; });
        for (Index row = 0; row < rows_; ++row) {
            std::transform(inverse.begin(), inverse.end(), cells_.row(row), ratios(row),
                           [](float scale, float power) { return scale * power + 1e-6F; });
        }
    }

    /// Adds the best of each run of these tiles that pass their limit.
    void collect(const float* sums, Extent rows, int across, float limit,
                 std::vector<Found>& seeds) const {
        const Index count = columns_ >> across;
        for (Index tile = 0; tile < count; ++tile) {
            if (sums[tile] <= limit) {
                continue;
            }
            Index best = tile;
            for (; tile < count && sums[tile] > limit; ++tile) {
                best = sums[tile] > sums[best] ? tile : best;
            }
            seeds.push_back({{rows, {best << across, (best + 1) << across}},
                             (sums[best] - limit) / static_cast<double>(rows.size() << across)});
        }
    }

    /// Tests the tiles of each width in these rows. `spare` has room for a row.
    void scan_across(const float* sums, Extent rows, std::span<const float> limits, float* spare,
                     std::vector<Found>& seeds) const {
        for (int across = 0; across < std::ssize(limits) && columns_ >> across > 0; ++across) {
            const Index count = columns_ >> across;
            const float limit = limits[across];
            int passed = 0;
            for (Index tile = 0; tile < count; ++tile) {
                passed |= sums[tile] > limit ? 1 : 0;
            }
            if (passed != 0) {
                collect(sums, rows, across, limit, seeds);
            }
            if (across + 1 < std::ssize(limits)) {
                for (Index tile = 0; tile < count / 2; ++tile) {
                    spare[tile] = sums[2 * tile] + sums[2 * tile + 1];
                }
                sums = std::exchange(spare, spare + count / 2);
            }
        }
    }

    /// The tiles that pass. The level of each is that by which its mean does so.
    TWIDDLE_ALSO_FOR_AVX2 std::vector<Found> scan(int heights, std::size_t widths) const {
        std::vector<Found> seeds;
        // A row to spare, then the last two rows of sums for each height.
        std::vector<float> work(2 * heights * columns_);
        for (Index end = 1; end <= rows_; ++end) {
            const float* sums = ratios(end - 1);
            for (int down = 0; down < heights && end % (1 << down) == 0; ++down) {
                if (down > 0) {
                    const float* const earlier =
                        down == 1 ? ratios(end - 2) : &work[(2 * down - 1) * columns_];
                    float* const both = &work[(2 * down + (end >> down) % 2) * columns_];
                    std::transform(sums, sums + columns_, earlier, both, std::plus{});
                    sums = both;
                }
                scan_across(sums, {end - (1 << down), end}, std::span{limits_[down]}.first(widths),
                            work.data(), seeds);
            }
        }
        return seeds;
    }

    /// The sum and the number of the ratios in a box that are not taken.
    TWIDDLE_ALSO_FOR_AVX2 std::pair<double, double> total(const Box& box) const {
        double sum = 0;
        double count = 0;
        for (Index row = box.rows.first; row < box.rows.last; ++row) {
            const float* const first = ratios(row) + box.columns.first;
            sum += sum_of(first, box.columns.size(), [](float x) { return x; });
            count +=
                sum_of(first, box.columns.size(), [](float x) { return only_if(x != taken, 1); });
        }
        return {sum, count};
    }

    void measure_level(Found& box) const {
        const auto [sum, count] = total(box);
        box.level = sum / std::max(count, 1.0);
    }

    TWIDDLE_ALSO_FOR_AVX2 float row_evidence(Index row, Extent columns, Evidence evidence) const {
        return sum_of(ratios(row) + columns.first, columns.size(), evidence);
    }

    TWIDDLE_ALSO_FOR_AVX2 void column_evidence(const Box& box, Evidence evidence) {
        float* const sums = &scores_[box.columns.first];
        std::fill_n(sums, box.columns.size(), 0.0F);
        for (Index row = box.rows.first; row < box.rows.last; ++row) {
            std::transform(sums, sums + box.columns.size(), ratios(row) + box.columns.first, sums,
                           [evidence](float sum, float ratio) { return sum + evidence(ratio); });
        }
    }

    /// Moves one pair of a box's edges to where they are most likely.
    void fit(Found& box, bool in_time) {
        const Evidence evidence(box.level);

        Extent& extent = in_time ? box.rows : box.columns;
        const Index size = in_time ? rows_ : columns_;
        scores_.resize(std::max(rows_, columns_));
        Extent known{extent.first, extent.first};
        extent = best_extent(extent, size, patience_, [&](Index index) {
            if (index < known.first || index >= known.last) {
                const Extent more = widened(known, in_time ? 1 : 16, size);
                const Extent part = index < known.first ? Extent{more.first, known.first}
                                                        : Extent{known.last, more.last};
                if (in_time) {
                    scores_[index] = row_evidence(index, box.columns, evidence);
                } else {
                    column_evidence({box.rows, part}, evidence);
                }
                known = {std::min(known.first, part.first), std::max(known.last, part.last)};
            }
            return scores_[index];
        });
        measure_level(box);
    }

    [[nodiscard]] float whole_ratio(Index row, Index column) const {
        return cells_.row(row)[column] / options_.background[column];
    }

    /// The mean ratio in a region, from the median of at most 16 x 16 of its cells, so that other
    /// signals hardly count. It leaves out `hole`, and taken cells unless `whole` is set.
    [[nodiscard]] double typical(const Box& region, const Box& hole, bool whole) {
        samples_.clear();
        for (Index row = region.rows.first; row < region.rows.last;
             row += region.rows.size() / 16 + 1) {
            const bool crosses = row >= hole.rows.first && row < hole.rows.last;
            for (Index column = region.columns.first; column < region.columns.last;
                 column += region.columns.size() / 16 + 1) {
                const bool in_hole =
                    crosses && column >= hole.columns.first && column < hole.columns.last;
                if (!in_hole && (whole || ratios(row)[column] != taken)) {
                    samples_.push_back(whole_ratio(row, column));
                }
            }
        }
        return samples_.empty() ? 0 : median_of(samples_) / median_shortfall(cell_looks_);
    }

    /// The mean ratios of at most 32 of a region's columns, which may wrap around.
    std::vector<float>& column_levels(const Box& region) {
        samples_.clear();
        const Index step = region.rows.size() / 32 + 1;
        const Index count = (region.rows.size() + step - 1) / step;
        for (Index column = region.columns.first; column < region.columns.last;
             column += region.columns.size() / 32 + 1) {
            const Index own = (column % columns_ + columns_) % columns_;
            float sum = 0;
            for (Index row = region.rows.first; row < region.rows.last; row += step) {
                sum += whole_ratio(row, own);
            }
            samples_.push_back(sum / static_cast<float>(count));
        }
        return samples_;
    }

    [[nodiscard]] double typical_column(const Box& region) {
        const auto rows = static_cast<double>(std::min<Index>(region.rows.size(), 32));
        return median_of(column_levels(region)) / median_shortfall(cell_looks_ * rows);
    }

    /// Whether there is as much power on the other side of a source, as there is for its sidebands.
    /// Steady neighbours on a raster have that too, but they leave the noise between them.
    [[nodiscard]] bool is_mirrored(const Found& box, const Found& source) {
        const Index sum = source.columns.first + source.columns.last;
        const Extent mirror{sum - box.columns.last, sum - box.columns.first};
        const Index gap = -shared(box.columns, source.columns).size();
        if (shared(mirror, box.columns).size() > 0 ||
            (!options_.wraps && (mirror.first < 2 || mirror.last + 2 > columns_))) {
            return false;
        }
        const std::span levels = column_levels({box.rows, {mirror.first - 2, mirror.last + 2}});
        const double mean =
            std::reduce(levels.begin(), levels.end(), 0.0) / static_cast<double>(levels.size());
        const double share = (mean - 1) / (box.level - 1) * static_cast<double>(mirror.size() + 4) /
                             static_cast<double>(mirror.size());
        const Index near = std::min(box.columns.last, source.columns.last);
        return share > 0.4 && (box.rows.size() <= 2 * options_.frame_rows || share < 2.5) &&
               (gap <= 2 ||
                (source.rows.size() < rows_ && 4 * box.rows.size() > 3 * source.rows.size()) ||
                typical_column({box.rows, {near, near + gap}}) > 1.2);
    }

    /// A short box, cut to these rows if the rest of it could be noise.
    [[nodiscard]] Found significant_part(const Found& box, Extent rows) const {
        Found part{{shared(box.rows, rows), box.columns}};
        const Index others = box.rows.size() - part.rows.size();
        if (others == 0 || others > 32 || part.rows.size() <= 0) {
            return box;
        }
        const auto [sum, count] = total(box);
        const auto [part_sum, part_count] = total(part);
        part.level = part_sum / std::max(part_count, 1.0);
        const double limit = threshold({{0, others}, box.columns}) * (count - part_count);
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
        const double far = typical_column({box.rows, {outer, outer + third}});
        return far > 5 && far < 3 * box.level &&
               typical_column({box.rows, {inner, inner + third}}) < 2.5 * far;
    }

    /// Whether a box is the key click, the skirt or a side lobe of a stronger one. Those fall at
    /// least with the square of the distance, and fill the columns between the two.
    [[nodiscard]] bool is_splatter(const Found& whole, Found source, double needed) {
        const Found box = significant_part(whole, widened(source.rows, options_.frame_rows, rows_));
        const Index offset = middle(box.columns) - middle(source.columns);
        if (options_.wraps && 2 * std::abs(offset) > columns_) {
            source.columns.first += offset > 0 ? columns_ : -columns_;
            source.columns.last += offset > 0 ? columns_ : -columns_;
        }
        const Index above = box.columns.last - source.columns.last;
        const Index beyond = std::max(above, source.columns.first - box.columns.first);
        const Index gap = std::max<Index>(-shared(box.columns, source.columns).size(), 0);
        const auto width = static_cast<double>(source.columns.size());
        const double distance = width / 2 + static_cast<double>(3 * gap + beyond) / 4;
        const double most = source.level * width * (1 + width / 8) / (distance * distance);
        const Extent rows = shared(box.rows, widened(source.rows, options_.frame_rows, rows_));
        const bool is_during = 4 * rows.size() >= 3 * box.rows.size();
        if (beyond > 0 && is_during && gap < 8 * source.columns.size() &&
            is_mirrored(box, source)) {
            return true;
        }
        if (beyond <= 0 || most < 0.3 || box.level > most + needed) {
            return false;
        }

        if (box.level < 2.5 && most > 1 && 4 * rows.size() > box.rows.size()) {
            return true;
        }
        if (gap > 2) {
            const Extent side = above > 0 ? Extent{box.columns.first - gap / 2, box.columns.first}
                                          : Extent{box.columns.last, box.columns.last + gap / 2};
            const double between = typical_column({box.rows, side});
            return between > 1.2 && box.level < 2 * needed * between;
        }
        if (!is_during ||
            (box.rows.size() < source.rows.size() / 2 && is_flat_across(box, source))) {
            return false;
        }
        return box.rows.size() <= options_.frame_rows + 1 ||
               4 * box.rows.size() > 3 * source.rows.size() ||
               box.level < 2 * needed * typical({source.rows, box.columns}, box, true);
    }

    /// The strongest box of which this one is the splatter.
    [[nodiscard]] std::optional<std::size_t> source_of(const Found& box) {
        std::vector<std::size_t> sources;
        for (const Index row : {box.rows.first, middle(box.rows), box.rows.last - 1}) {
            std::ranges::copy_if(
                found_in_row_[row], std::back_inserter(sources), [&](std::size_t index) {
                    const bool is_blip = 8 * box.rows.size() < found_[index].rows.size() &&
                                         box.rows.size() <= 2 * options_.frame_rows;
                    return found_[index].level > (is_blip ? 1 : 4) * box.level;
                });
        }
        std::ranges::sort(sources);
        const double needed = threshold(box);
        const auto last = std::unique(sources.begin(), sources.end());
        const auto source = std::find_if(sources.begin(), last, [&](std::size_t index) {
            return is_splatter(box, found_[index], needed);
        });
        return source == last ? std::nullopt : std::optional{*source};
    }

    void try_seed(Found box) {
        if (ratios(middle(box.rows))[middle(box.columns)] == taken) {
            return;
        }
        const double needed = threshold(box);
        const Box seed = box;
        if (total(box).first <=
            needed * static_cast<double>(box.rows.size() * box.columns.size())) {
            return;
        }
        measure_level(box);
        // A lone cell that passes is often the peak of a signal that is several times weaker.
        if (box.rows.size() * box.columns.size() == 1) {
            box.level /= 4;
        }
        for (int round = 0; round < 5; ++round) {
            const Box before = box;
            fit(box, true);
            fit(box, false);
            if (box.rows == before.rows && box.columns == before.columns) {
                break;
            }
        }
        // Where the background is raised for a while, its peaks are not bursts.
        const Box ring{widened(box.rows, 6, rows_), widened(box.columns, 8, columns_)};
        const double around = std::max(typical(ring, box, false) / 1.3, 1.0);
        const double least = box.columns.size() == 1 ? 1.5 * least_ratio : least_ratio;
        if (box.level <
            std::max(least, around > 1 ? around * std::min(threshold(box), needed) : 0)) {
            flatten(box, around);
            flatten(seed, needed);
            return;
        }
        if (const std::optional<std::size_t> source = source_of(box)) {
            attach(box, *source);
            // Splatter goes on under the threshold, where that of several pulses would add up.
            flatten({box.rows, widened(box.columns, 2, columns_)}, 2);
        } else {
            keep(box);
            // A strong pulse leaks on near the threshold, where the leakage of several would add
            // up.
            if (box.rows.size() <= 4 * options_.frame_rows) {
                const auto reach = static_cast<Index>(std::pow(box.level, 1.0 / 6));
                flatten({widened(box.rows, 1, rows_), widened(box.columns, reach, columns_)}, 2,
                        std::min(box.level / 300, 100.0));
            }
        }
        flatten(box, taken);
    }

    /// Lowers the ratios in a box to a ceiling, except for those over `spared`.
    void flatten(const Box& box, double ceiling, double spared = HUGE_VAL) {
        const auto lower = [most = static_cast<float>(ceiling),
                            high = static_cast<float>(spared)](float ratio) {
            return std::max(std::min(ratio, most), only_if(ratio > high, ratio));
        };
        for (Index row = box.rows.first; row < box.rows.last; ++row) {
            float* const first = ratios(row) + box.columns.first;
            std::transform(first, first + box.columns.size(), first, lower);
        }
    }

    void keep(const Found& box) {
        const Extent near = widened(box.rows, options_.frame_rows, rows_);
        for (Index row = near.first; row < near.last; ++row) {
            found_in_row_[row].push_back(found_.size());
        }
        found_.push_back(box);
        first_part_.push_back(powers_.size());
        const std::vector<Index>& cuts = options_.cuts;
        for (auto cut = std::upper_bound(cuts.begin() + 1, cuts.end(), box.rows.first);
             cut != cuts.end() && cut[-1] < box.rows.last; ++cut) {
            powers_.push_back(power_in({shared(box.rows, {cut[-1], *cut}), box.columns}));
        }
    }

    /// Splatter that holds a fair share of its source's power is a sideband, and counts with it.
    void attach(const Found& box, std::size_t index) {
        const auto energy = [](const Found& each) {
            return (each.level - 1) * static_cast<double>(each.rows.size() * each.columns.size());
        };
        const Found& source = found_[index];
        const Index gap = -shared(box.columns, source.columns).size();
        if (energy(box) < 0.08 * energy(source) || box.level < 2.5 ||
            box.rows.size() > 2 * source.rows.size() || gap > 8 * source.columns.size()) {
            return;
        }
        const std::size_t last =
            index + 1 < found_.size() ? first_part_[index + 1] : powers_.size();
        for (std::size_t part = first_part_[index]; part < last; ++part) {
            BoxPower& power = powers_[part];
            if (const Extent rows = shared(power.box.rows, box.rows); rows.size() > 0) {
                const BoxPower more = power_in({rows, box.columns});
                power.by_row += more.by_row;
                power.by_column += more.by_column;
                power.box.columns = power.by_column.extent();
            }
        }
    }

    TWIDDLE_ALSO_FOR_AVX2 BoxPower power_in(const Box& box) const {
        const Index width = box.columns.size();
        BoxPower power{box, {box.rows.first, {}}, {box.columns.first, std::vector<double>(width)}};
        std::vector<double>& columns = power.by_column.values;
        std::vector<float> excess(width);
        for (Index row = box.rows.first; row < box.rows.last; ++row) {
            const float* const first = ratios(row) + box.columns.first;
            std::transform(first, first + width, &options_.background[box.columns.first],
                           excess.begin(), [](float ratio, float background) {
                               return only_if(ratio != taken, (ratio - 1) * background);
                           });
            std::ranges::transform(columns, excess, columns.begin(), std::plus{});
            power.by_row.values.push_back(sum_of(excess.data(), width, [](float x) { return x; }));
        }
        return power;
    }

    const Cells& cells_;
    const BoxSearch& options_;
    Index rows_;
    Index columns_;
    double nats_;
    double cell_looks_;
    double patience_;  ///< the evidence that ends a box, allowing for the cells' correlation
    std::array<std::array<float, column_scales>, row_scales> limits_{};  ///< on the tiles' sums
    std::unique_ptr<float[]> ratios_;  ///< of each cell to the background
    std::vector<float> scores_;
    std::vector<float> samples_;
    std::vector<Found> found_;
    std::vector<std::vector<std::size_t>> found_in_row_;
    std::vector<BoxPower> powers_;
    std::vector<std::size_t> first_part_;  ///< among `powers_`, for each found box
};

}  // namespace

std::vector<BoxPower> find_boxes(const Cells& cells, const BoxSearch& search) {
    return Search(cells, search).run();
}

}  // namespace twiddle::detail
