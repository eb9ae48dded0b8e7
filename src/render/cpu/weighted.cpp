#include "render/cpu/weighted.hpp"

#include <algorithm>
#include <vector>

#include "core/clones.hpp"
#include "core/sizes.hpp"

namespace twiddle::render {
namespace {

constexpr int band_rows = 16;
constexpr int lanes = 8;

/// Rectangles that wait to be integrated. A rim has only a few in each row, so those of many rows
/// and particles are collected to fill the vectors.
class RimQueue {
public:
    explicit RimQueue(const WeightedSplat& splat) : splat_(splat) {}

    void add(const Disc& disc, int row, int column) {
        disc.for_each_rectangle(row, column, [&](const Rectangle& area) {
            x_[count_] = area.x;
            y_[count_] = area.y;
            width_[count_] = area.width;
            height_[count_] = area.height;
            targets_[count_++] = {row, column, disc.mass, disc.value};
        });
        if (count_ + 4 > capacity) {
            flush();
        }
    }

    void flush() {
        float shares[capacity];
        integrate(splat_.footprint, shares);
        for (std::size_t index = 0; index < count_; ++index) {
            const Target& target = targets_[index];
            const double mass = double{shares[index]} * target.mass;
            *splat_.masses.at(target.row, target.column) += mass;
            *splat_.weighted.at(target.row, target.column) += mass * target.value;
        }
        count_ = 0;
    }

private:
    static constexpr std::size_t capacity = 256;

    struct Target {
        int row;
        int column;
        float mass;
        float value;
    };

    TWIDDLE_ALSO_FOR_AVX2 void integrate(const Footprint& shared, float* __restrict shares) const {
        const Footprint footprint = shared;
        for (std::size_t index = 0; index < detail::round_up(count_, lanes); ++index) {
            shares[index] =
                footprint.mass_in({x_[index], y_[index], width_[index], height_[index]});
        }
    }

    const WeightedSplat& splat_;
    std::size_t count_ = 0;
    float x_[capacity]{};
    float y_[capacity]{};
    float width_[capacity]{};
    float height_[capacity]{};
    Target targets_[capacity]{};
};

/// The pixels of a row that a particle's disc touches.
TWIDDLE_INLINE Span chord(const Disc& disc, int row, int columns) {
    const double radius = 1 / double{disc.side};
    const double y = std::max(std::abs(disc.y.offset(row)) - 0.5, 0.0);
    return {disc.x.center, std::sqrt(std::max(radius * radius - y * y, 0.0)), columns};
}

void add_small(const WeightedSplat& splat, const Disc& disc, int first_row, int end_row,
               RimQueue& rim) {
    for (int row = first_row; row < end_row; ++row) {
        const Span reached = chord(disc, row, splat.masses.width);
        for (int column = reached.first; column < reached.end; ++column) {
            rim.add(disc, row, column);
        }
    }
}

/// Integrating the rim would be three quarters of the work. So a pixel of the rim also takes the
/// interior's formula if it already holds so much that the error is under 1e-5 of its sums.
TWIDDLE_ALSO_FOR_AVX2 void add_large(const WeightedSplat& splat, const Disc& disc, int first_row,
                                     int end_row, RimQueue& rim) {
    constexpr int most = 256;
    const Footprint footprint = splat.footprint;
    const float side = disc.side;
    const float interior = footprint.interior(side);
    const double mass = double{side} * side * disc.mass;
    const double product = mass * disc.value;
    const double enough_mass = 100 * mass * footprint.pixel_mean(interior, side);
    const double enough_product = enough_mass * std::abs(disc.value);
    for (int row = first_row; row < end_row; ++row) {
        const Span reached = chord(disc, row, splat.masses.width);
        const auto y = static_cast<float>(disc.y.offset(row) * side);
        for (int first = reached.first; first < reached.end; first += most) {
            const int count = std::min(reached.end - first, most);
            const auto left = static_cast<float>(disc.x.offset(first) * side);
            double* __restrict const masses = splat.masses.at(row, first);
            double* __restrict const weighted = splat.weighted.at(row, first);
            int deferred[most];
            int any_deferred = 0;
            // The last vector may run into the canvas's margin, which is cropped.
            for (int index = 0; index < (count + lanes - 1) / lanes * lanes; ++index) {
                const float x = left + static_cast<float>(index) * side;
                const float s = 1 - x * x - y * y;
                const int is_faint = int{masses[index] < enough_mass} |
                                     int{std::abs(weighted[index]) < enough_product};
                deferred[index] = int{s <= interior} & is_faint;
                any_deferred |= deferred[index] & int{index < count};
                const float mean = footprint.pixel_mean(s, side);
                const double share = (deferred[index] | int{s <= 0}) != 0 ? 0 : mean;
                masses[index] += mass * share;
                weighted[index] += product * share;
            }
            for (int index = 0; any_deferred != 0 && index < count; ++index) {
                if (deferred[index] != 0) {
                    rim.add(disc, row, first + index);
                }
            }
        }
    }
}

void add_gaussian(const WeightedSplat& splat, const Disc& disc, int first_row, int end_row,
                  std::vector<double>& shares) {
    const auto share = [&](const Span& span, int pixel) {
        return Footprint::gaussian_fraction(span.offset(pixel) * disc.side, disc.side);
    };
    shares.clear();
    for (int column = disc.x.first; column < disc.x.end; ++column) {
        shares.push_back(share(disc.x, column));
    }
    for (int row = first_row; row < end_row; ++row) {
        const double mass = disc.mass * share(disc.y, row);
        double* const masses = splat.masses.at(row, disc.x.first);
        double* const weighted = splat.weighted.at(row, disc.x.first);
        for (std::size_t index = 0; index < shares.size(); ++index) {
            masses[index] += mass * shares[index];
            weighted[index] += mass * disc.value * shares[index];
        }
    }
}

void add_slice(const WeightedSplat& splat, const Disc& disc, int first_row, int end_row) {
    for (int row = first_row; row < end_row; ++row) {
        for (int column = disc.x.first; column < disc.x.end; ++column) {
            const double mass = splat.slice.fraction(disc, row, column) * disc.mass;
            *splat.masses.at(row, column) += mass;
            *splat.weighted.at(row, column) += mass * disc.value;
        }
    }
}

}  // namespace

void splat_in_bands(const WeightedSplat& splat, detail::ThreadPool& pool) {
    std::vector<Disc> discs;
    std::vector<std::vector<std::uint32_t>> bands(
        detail::divide_up(static_cast<std::size_t>(splat.masses.height), band_rows));
    for (std::size_t index = 0; index < splat.count; ++index) {
        if (const Disc disc = splat.disc(index); disc.is_in_view()) {
            for (int band = disc.y.first / band_rows; band * band_rows < disc.y.end; ++band) {
                bands[static_cast<std::size_t>(band)].push_back(
                    static_cast<std::uint32_t>(discs.size()));
            }
            discs.push_back(disc);
        }
    }
    pool.for_each(discs.empty() ? 0 : bands.size(), [&](std::size_t band, unsigned /*worker*/) {
        RimQueue rim{splat};
        std::vector<double> shares;
        const int bottom = static_cast<int>(band) * band_rows;
        for (const std::uint32_t index : bands[band]) {
            const Disc& disc = discs[index];
            const int first_row = std::max(disc.y.first, bottom);
            const int end_row = std::min(disc.y.end, bottom + band_rows);
            if (splat.slice.is_on) {
                add_slice(splat, disc, first_row, end_row);
            } else if (splat.footprint.is_gaussian) {
                add_gaussian(splat, disc, first_row, end_row, shares);
            } else if (splat.footprint.interior(disc.side) < 1) {
                add_large(splat, disc, first_row, end_row, rim);
            } else {
                add_small(splat, disc, first_row, end_row, rim);
            }
        }
        rim.flush();
    });
}

}  // namespace twiddle::render
