// Tiles of many shapes are tested against the background. From the strongest down, each tile that
// passes is grown into the most likely box, and that box's cells are taken out of the search.
#include "spectrum/detection/boxes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>

#include "core/clones.hpp"
#include "spectrum/detection/ratios.hpp"
#include "spectrum/detection/splatter.hpp"

namespace twiddle::detail {
namespace {

/// A tile is 1, 2, 4... 32 rows by 1, 2, 4... 256 columns.
constexpr int row_scales = 6;
constexpr int column_scales = 9;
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
        : options_(options),
          ratios_(cells, options),
          rows_(cells.rows()),
          columns_(cells.columns),
          patience_(7 * std::max(64 / options.statistics->looks(8, 8), 1.0)),
          found_in_row_(rows_) {
        for (int down = 0; down < row_scales; ++down) {
            for (int across = 0; across < column_scales; ++across) {
                limits_[down][across] = static_cast<float>(
                    ratios_.threshold({{0, 1 << down}, {0, 1 << across}}) * (1 << (down + across)));
            }
        }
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
            const float* sums = ratios_.at(end - 1);
            for (int down = 0; down < heights && end % (1 << down) == 0; ++down) {
                if (down > 0) {
                    const float* const earlier =
                        down == 1 ? ratios_.at(end - 2) : &work[(2 * down - 1) * columns_];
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

    void measure_level(Found& box) const {
        const auto [sum, count] = ratios_.total(box);
        box.level = sum / std::max(count, 1.0);
    }

    TWIDDLE_ALSO_FOR_AVX2 float row_evidence(Index row, Extent columns, Evidence evidence) const {
        return sum_of(ratios_.at(row) + columns.first, columns.size(), evidence);
    }

    TWIDDLE_ALSO_FOR_AVX2 void column_evidence(const Box& box, Evidence evidence) {
        float* const sums = &scores_[box.columns.first];
        std::fill_n(sums, box.columns.size(), 0.0F);
        for (Index row = box.rows.first; row < box.rows.last; ++row) {
            std::transform(sums, sums + box.columns.size(), ratios_.at(row) + box.columns.first,
                           sums,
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
        const double needed = ratios_.threshold(box);
        const auto last = std::unique(sources.begin(), sources.end());
        const auto source = std::find_if(sources.begin(), last, [&](std::size_t index) {
            return SplatterTest(ratios_, options_).is_splatter(box, found_[index], needed);
        });
        return source == last ? std::nullopt : std::optional{*source};
    }

    void try_seed(Found box) {
        if (ratios_.at(middle(box.rows))[middle(box.columns)] == taken) {
            return;
        }
        const double needed = ratios_.threshold(box);
        const Box seed = box;
        if (ratios_.total(box).first <=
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
        const double around = std::max(ratios_.typical(ring, box, false) / 1.3, 1.0);
        const double least = box.columns.size() == 1 ? 1.5 * least_ratio : least_ratio;
        if (box.level <
            std::max(least, around > 1 ? around * std::min(ratios_.threshold(box), needed) : 0)) {
            ratios_.flatten(box, around);
            ratios_.flatten(seed, needed);
            return;
        }
        if (const std::optional<std::size_t> source = source_of(box)) {
            attach(box, *source);
            // Splatter goes on under the threshold, where that of several pulses would add up.
            ratios_.flatten({box.rows, widened(box.columns, 2, columns_)}, 2);
        } else {
            keep(box);
            // A strong pulse leaks on near the threshold, where the leakage of several would add
            // up.
            if (box.rows.size() <= 4 * options_.frame_rows) {
                const auto reach = static_cast<Index>(std::pow(box.level, 1.0 / 6));
                ratios_.flatten(
                    {widened(box.rows, 1, rows_), widened(box.columns, reach, columns_)}, 2,
                    std::min(box.level / 300, 100.0));
            }
        }
        ratios_.flatten(box, taken);
    }

    void keep(const Found& box) {
        const Extent near = widened(box.rows, options_.frame_rows, rows_);
        for (Index row = near.first; row < near.last; ++row) {
            found_in_row_[row].push_back(found_.size());
        }
        found_.push_back(box);
        if (box.rows.size() > 2 * options_.frame_rows) {  // A shorter box may be a click.
            ratios_.mark_signal(box);
        }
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
            const float* const first = ratios_.at(row) + box.columns.first;
            std::transform(first, first + width, &options_.background[box.columns.first],
                           excess.begin(), [](float ratio, float background) {
                               return only_if(ratio != taken, (ratio - 1) * background);
                           });
            std::ranges::transform(columns, excess, columns.begin(), std::plus{});
            power.by_row.values.push_back(sum_of(excess.data(), width, [](float x) { return x; }));
        }
        return power;
    }

    const BoxSearch& options_;
    Ratios ratios_;
    Index rows_;
    Index columns_;
    double patience_;  ///< the evidence that ends a box, allowing for the cells' correlation
    std::array<std::array<float, column_scales>, row_scales> limits_{};  ///< on the tiles' sums
    std::vector<float> scores_;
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
