// The ratio of each cell to the background, from which a search takes the boxes that it finds.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "core/clones.hpp"
#include "spectrum/detection/boxes.hpp"
#include "spectrum/detection/passband.hpp"

namespace twiddle::detail {

/// Tiles of all shapes together number this many times the cells.
inline constexpr double tiles_per_cell = 4;
/// Real noise is never quite steady, so a tile must pass the background by 2 dB, however large.
inline constexpr double least_ratio = 1.6;
/// The ratio of a cell that a box has taken. All others are positive.
inline constexpr float taken = 0;

inline Index middle(Extent extent) {
    return (extent.first + extent.last) / 2;
}

struct Found : Box {
    double level = 0;  ///< the mean ratio to the background
};

/// The sum of a function of `count` values, in an order that lets the compiler use vectors.
template <class Function>
float sum_of(const float* values, Index count, Function function) {
    constexpr Index lanes = 8;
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

class Ratios {
public:
    Ratios(const Cells& cells, const BoxSearch& options)
        : cells_(cells),
          options_(options),
          rows_(cells.rows()),
          columns_(cells.columns),
          nats_(std::log(tiles_per_cell / options.false_alarm_rate)),
          cell_looks_(options.statistics->looks(1, 1)),
          ratios_(std::make_unique_for_overwrite<float[]>(cells.power.size())) {
        divide();
    }

    [[nodiscard]] float* at(Index row) const { return ratios_.get() + row * columns_; }
    [[nodiscard]] Index rows() const { return rows_; }
    [[nodiscard]] Index columns() const { return columns_; }

    /// The mean ratio that noise does not reach in a box of this size.
    [[nodiscard]] double threshold(const Box& box) const {
        const double ratio =
            options_.statistics->threshold(box.rows.size(), box.columns.size(), nats_);
        return std::max(ratio * options_.uncertainty, least_ratio);
    }

    /// The sum and the number of the ratios in a box that are not taken.
    TWIDDLE_ALSO_FOR_AVX2 std::pair<double, double> total(const Box& box) const {
        double sum = 0;
        double count = 0;
        for (Index row = box.rows.first; row < box.rows.last; ++row) {
            const float* const first = at(row) + box.columns.first;
            sum += sum_of(first, box.columns.size(), [](float x) { return x; });
            count +=
                sum_of(first, box.columns.size(), [](float x) { return only_if(x != taken, 1); });
        }
        return {sum, count};
    }

    /// Lowers the ratios in a box to a ceiling, except for those over `spared`.
    void flatten(const Box& box, double ceiling, double spared = HUGE_VAL) {
        const auto lower = [most = static_cast<float>(ceiling),
                            high = static_cast<float>(spared)](float ratio) {
            return std::max(std::min(ratio, most), only_if(ratio > high, ratio));
        };
        for (Index row = box.rows.first; row < box.rows.last; ++row) {
            float* const first = at(row) + box.columns.first;
            std::transform(first, first + box.columns.size(), first, lower);
        }
    }

    /// Marks a box as a signal of its own, which says nothing of another's splatter.
    void mark_signal(const Box& box) {
        is_signal_.resize(cells_.power.size());
        for (Index row = box.rows.first; row < box.rows.last; ++row) {
            std::fill_n(&is_signal_[row * columns_ + box.columns.first], box.columns.size(), 1);
        }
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
                if (!in_hole && (whole || at(row)[column] != taken)) {
                    samples_.push_back(whole_ratio(row, column));
                }
            }
        }
        return samples_.empty() ? 0 : median_of(samples_) / median_shortfall(cell_looks_);
    }

    /// The mean ratios of at most 32 of a region's columns, which may wrap around. They leave out
    /// the cells of signals that have been marked.
    std::vector<float>& column_levels(const Box& region) {
        samples_.clear();
        const Index step = region.rows.size() / 32 + 1;
        for (Index column = region.columns.first; column < region.columns.last;
             column += region.columns.size() / 32 + 1) {
            const Index own = (column % columns_ + columns_) % columns_;
            float sum = 0;
            float count = 0;
            for (Index row = region.rows.first; row < region.rows.last; row += step) {
                if (is_signal_.empty() || is_signal_[row * columns_ + own] == 0) {
                    sum += whole_ratio(row, own);
                    ++count;
                }
            }
            samples_.push_back(count != 0 ? sum / count : 1);
        }
        return samples_;
    }

    [[nodiscard]] double typical_column(const Box& region) {
        const auto rows = static_cast<double>(std::min<Index>(region.rows.size(), 32));
        return median_of(column_levels(region)) / median_shortfall(cell_looks_ * rows);
    }

private:
    TWIDDLE_ALSO_FOR_AVX2 void divide() {
        std::vector<float> inverse(columns_);
        std::ranges::transform(options_.background, inverse.begin(), [](float x) { return 1 / x; });
        for (Index row = 0; row < rows_; ++row) {
            std::transform(inverse.begin(), inverse.end(), cells_.row(row), at(row),
                           [](float scale, float power) { return scale * power + 1e-6F; });
        }
    }

    [[nodiscard]] float whole_ratio(Index row, Index column) const {
        return cells_.row(row)[column] / options_.background[column];
    }

    const Cells& cells_;
    const BoxSearch& options_;
    Index rows_;
    Index columns_;
    double nats_;
    double cell_looks_;
    std::unique_ptr<float[]> ratios_;
    std::vector<std::uint8_t> is_signal_;  // for each cell, once there is a signal
    std::vector<float> samples_;
};

}  // namespace twiddle::detail
