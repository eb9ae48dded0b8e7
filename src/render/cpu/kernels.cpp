// A deposit loads 16 bytes at a time from scattered places, so its vectors are of that size.
#include "render/cpu/kernels.hpp"

#include <algorithm>
#include <cstring>

#include "core/clones.hpp"

namespace twiddle::render {
namespace {

using Four = float __attribute__((vector_size(16)));
using FourInts = int __attribute__((vector_size(16)));

Four load_four(const void* address) {
    Four four;
    std::memcpy(&four, address, sizeof(four));
    return four;
}

/// Lanes 0 to 3 are those of the first, and 4 to 7 those of the second.
template <int... Lanes>
Four pick(Four first, Four second) {
#ifdef __clang__
    return __builtin_shufflevector(first, second, Lanes...);
#else
    return __builtin_shuffle(first, second, FourInts{Lanes...});
#endif
}

/// MassTable::Edge for each of a splat's corners along one axis, in fours.
struct Corners {
    static constexpr int most_fours = 5;

    Corners(float middle, float support)
        : first(Canvas::pixel_of(middle - support)),
          pixels(Canvas::pixel_of(middle + support) - first + 1) {
        constexpr Four ones{1, 1, 1, 1};
        constexpr Four end = ones * MassTable::steps;
        const float scale = MassTable::steps / support;
        for (int four = 0; four < fours(); ++four) {
            const Four offset =
                (Four{0, 1, 2, 3} + static_cast<float>(first + 4 * four) - middle) * scale;
            signs[four] = offset < 0 ? -ones : ones;
            const Four place = offset * signs[four] < end ? offset * signs[four] : end;
            steps[four] = __builtin_convertvector(place, FourInts);
            rests[four] = place - __builtin_convertvector(steps[four], Four);
        }
    }

    [[nodiscard]] int fours() const { return pixels / 4 + 1; }

    int first;
    int pixels;
    FourInts steps[most_fours];
    Four rests[most_fours];
    Four signs[most_fours];
};

}  // namespace

TWIDDLE_ALSO_FOR_AVX2 void spread_splat(Key key, const Splat& splat, const Grids& grids) {
    float across[max_window];
    float down[max_window];
    float terms[spline_terms];
    const auto column = static_cast<std::size_t>(window_weights(grids.window, splat.x, across));
    const auto row = static_cast<std::size_t>(window_weights(grids.window, splat.y, down));
    spline_weights(splat.size, splat.mass, terms);
    double wide[max_window];
    std::ranges::copy(across, wide);
    for (int term = 0; term < spline_terms; ++term) {
        double* line = grids.patch(key, term);
        if (line == nullptr) {
            continue;
        }
        line += row * grids.pitch() + column;
        for (int y = 0; y < grids.window; ++y, line += grids.pitch()) {
            const double weight = terms[term] * down[y];
            for (int x = 0; x < max_window; ++x) {
                line[x] += weight * wide[x];
            }
        }
    }
}

TWIDDLE_ALSO_FOR_AVX2 void deposit_splat(Key key, const Splat& splat, const MassTable& table,
                                         const Canvas& canvas) {
    constexpr int most = 4 * Corners::most_fours;
    const Corners x{splat.x, splat.size};
    const Corners y{splat.y, splat.size};
    float masses[most][most];
    for (int four = 0; four < x.fours(); ++four) {
        const FourInts steps = x.steps[four];
        for (int row = 0; row <= y.pixels; ++row) {
            const Piece* const pieces =
                table.pieces + y.steps[row / 4][row % 4] * (MassTable::steps + 1);
            // The values of two corners at this height, and then their slopes along x.
            const auto pair = [&](int one, int other) {
                const Four first = load_four(pieces + one);
                const Four second = load_four(pieces + other);
                return pick<0, 4, 1, 5>(first, second) +
                       y.rests[row / 4][row % 4] * pick<2, 6, 3, 7>(first, second);
            };
            const Four low = pair(steps[0], steps[1]);
            const Four high = pair(steps[2], steps[3]);
            const Four mass =
                (pick<0, 1, 4, 5>(low, high) + x.rests[four] * pick<2, 3, 6, 7>(low, high)) *
                (x.signs[four] * y.signs[row / 4][row % 4]);
            std::memcpy(&masses[row][4 * four], &mass, sizeof(mass));
        }
    }
    const float mass = splat.mass;
    double* line = canvas.corner(key) + y.first * canvas.pitch() + x.first;
    for (int row = 0; row < y.pixels; ++row, line += canvas.pitch()) {
        const float* const below = masses[row];
        const float* const above = masses[row + 1];
        for (int column = 0; column < x.pixels; ++column) {
            line[column] +=
                mass * ((above[column + 1] - above[column]) - (below[column + 1] - below[column]));
        }
    }
}

}  // namespace twiddle::render
