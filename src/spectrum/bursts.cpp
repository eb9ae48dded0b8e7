// Bursts, as the connected patches of a waterfall that are over their columns' thresholds.
#include <algorithm>
#include <cmath>

#include "twiddle/measure.hpp"

namespace twiddle {
namespace {

/// The power of noise is exponential. This is how far over its lower quartile the max of so many
/// draws comes once in 10^10 cells.
double noise_reach(double draws) {
    return (std::log(draws) + 23) / -std::log(1 - std::pow(0.25, 1 / draws));
}

std::vector<bool> find_loud_cells(const Waterfall& waterfall, double margin) {
    // Digital silence has no level of its own.
    const double faintest = 1e-12 * std::ranges::max(waterfall.max);
    const std::size_t columns = waterfall.columns();
    const auto draws =
        static_cast<double>(std::max<std::uint64_t>(std::ranges::max(waterfall.frames) / 2, 1) *
                            waterfall.bins_per_column);
    const double factor = std::max(noise_reach(draws), std::pow(10, margin / 10));
    std::vector<bool> loud(waterfall.max.size());
    std::vector<double> levels;
    for (std::size_t column = 0; column < columns; ++column) {
        levels.clear();
        for (std::size_t row = 0; row < waterfall.rows(); ++row) {
            if (waterfall.frames[row] != 0) {
                levels.push_back(waterfall.max[row * columns + column]);
            }
        }
        const auto quartile = levels.begin() + std::ssize(levels) / 4;
        std::ranges::nth_element(levels, quartile);
        for (std::size_t cell = column; cell < loud.size(); cell += columns) {
            loud[cell] = waterfall.max[cell] > factor * std::max(*quartile, faintest);
        }
    }
    return loud;
}

/// Takes the cells of one patch out of `loud`. A patch bridges a gap of one column.
std::vector<std::size_t> take_patch(std::vector<bool>& loud, std::size_t columns,
                                    std::size_t seed) {
    const std::size_t rows = loud.size() / columns;
    std::vector<std::size_t> cells{seed};
    loud[seed] = false;
    for (std::size_t next = 0; next < cells.size(); ++next) {
        const std::size_t row = cells[next] / columns;
        const std::size_t column = cells[next] % columns;
        for (std::size_t y = row - std::min<std::size_t>(row, 1); y < std::min(row + 2, rows);
             ++y) {
            for (std::size_t x = column - std::min<std::size_t>(column, 2);
                 x < std::min(column + 3, columns); ++x) {
                if (loud[y * columns + x]) {
                    loud[y * columns + x] = false;
                    cells.push_back(y * columns + x);
                }
            }
        }
    }
    return cells;
}

Burst describe_patch(const Traces& traces, const Waterfall& waterfall,
                     std::vector<std::size_t> cells) {
    const auto power = [&](std::size_t cell) { return waterfall.max[cell]; };
    const auto column = [&](std::size_t cell) { return cell % waterfall.columns(); };
    const double peak = power(std::ranges::max(cells, {}, power));
    std::erase_if(cells, [&](std::size_t cell) { return power(cell) < peak / 100; });
    const auto [first, last] = std::ranges::minmax(cells);
    const auto [left, right] = std::ranges::minmax(cells, {}, column);
    const double half = traces.bin_spacing * static_cast<double>(waterfall.bins_per_column) / 2;
    const std::uint64_t start = waterfall.first_sample[first / waterfall.columns()];
    return {start,
            waterfall.first_sample[last / waterfall.columns() + 1] - start +
                traces.frame_samples() - traces.hop,
            {waterfall.frequency[column(left)] - half, waterfall.frequency[column(right)] + half},
            decibels(peak)};
}

}  // namespace

std::vector<Burst> find_bursts(const Traces& traces, const Waterfall& waterfall, double margin) {
    return search_bursts(traces, waterfall, margin).bursts;
}

BurstSearch search_bursts(const Traces& traces, const Waterfall& waterfall, double margin) {
    if (std::ranges::all_of(waterfall.frames, [](std::uint64_t frames) { return frames == 0; })) {
        return {};
    }
    std::vector<bool> loud = find_loud_cells(waterfall, margin);
    std::vector<Burst> found;
    for (std::size_t cell = 0; cell < loud.size(); ++cell) {
        if (loud[cell]) {
            found.push_back(
                describe_patch(traces, waterfall, take_patch(loud, waterfall.columns(), cell)));
        }
    }
    std::ranges::stable_sort(found, std::ranges::greater{}, &Burst::level);
    const std::size_t left_out = found.size() - std::min(found.size(), BurstSearch::max_bursts);
    found.resize(found.size() - left_out);

    // What comes and goes with a far stronger burst is its splatter, image or harmonic.
    constexpr double splatter = 25;
    std::vector<Burst> bursts;
    for (const Burst& burst : found) {
        const auto hides = [&](const Burst& other) {
            return other.level > burst.level + splatter &&
                   other.first_sample <= burst.first_sample + traces.frame_samples() &&
                   burst.first_sample + burst.samples <=
                       other.first_sample + other.samples + traces.frame_samples();
        };
        if (std::ranges::none_of(bursts, hides)) {
            bursts.push_back(burst);
        }
    }
    std::ranges::stable_sort(bursts, {}, &Burst::first_sample);
    return {std::move(bursts), left_out};
}

}  // namespace twiddle
