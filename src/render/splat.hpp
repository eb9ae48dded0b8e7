// Particles as both devices hold them, and the arithmetic that spreads one over a grid.
//
// Lengths are in pixels. Particles fall into levels by their support: level 0 under 8, and then one
// for each octave. A level is cut into intervals, and its grid into tiles. A key names the interval
// and the tile, so sorting by key brings together all that adds to one patch of four grids.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "render/window.hpp"
#include "twiddle/detail/complex.hpp"

namespace twiddle::render {

/// The support and the mass are fractions of the largest, so that any units fit a float.
struct alignas(32) Point {
    double position[3];
    float support;
    float mass;
};

/// A point in one view. Its position is in cells from the corner of its tile.
struct alignas(16) Splat {
    float x;
    float y;
    float size;  ///< the support or, for spreading, its position in the interval from 0 to 1
    float mass;
};

struct Key {
    static constexpr int tile_bits = 11;
    static constexpr int most_tiles = 1 << tile_bits;

    TWIDDLE_INLINE static Key of(int bin, int tile_y, int tile_x) {
        return {static_cast<std::uint32_t>(bin * most_tiles + tile_y) << tile_bits |
                static_cast<std::uint32_t>(tile_x)};
    }
    [[nodiscard]] TWIDDLE_INLINE int bin() const { return static_cast<int>(word >> 2 * tile_bits); }
    [[nodiscard]] TWIDDLE_INLINE int tile_y() const {
        return static_cast<int>(word >> tile_bits) % most_tiles;
    }
    [[nodiscard]] TWIDDLE_INLINE int tile_x() const { return static_cast<int>(word % most_tiles); }
    /// The bin and the row of tiles, as one number.
    [[nodiscard]] TWIDDLE_INLINE std::uint32_t line() const { return word >> tile_bits; }

    std::uint32_t word;
};

/// A run of the sorted particles.
struct Splats {
    const Key* keys;
    const std::uint32_t* order;  ///< each key's index in `all`
    const Splat* all;
    std::size_t count;

    [[nodiscard]] Splats part(std::size_t first, std::size_t size) const {
        return {keys + first, order + first, all, size};
    }
};

inline constexpr float first_octave = 8;
/// Level 0's intervals are even in asinh(support / knee).
inline constexpr float knee = 3;

/// A splat adds to this many grids, with the weights of cubic B-splines.
inline constexpr int spline_terms = 4;
/// The side of the cells that one tile's splats can touch. A grid has as many spare rows and
/// columns past its end, which are later folded onto its start.
inline constexpr int patch_side = 16;

TWIDDLE_INLINE int tile_side(int window) {
    return patch_side + 1 - window;
}

/// A splat's weights along one axis, from the cell that it returns. They add up to 1, so that the
/// mass is exact.
TWIDDLE_INLINE int window_weights(int window, float position, float (&weights)[max_window]) {
    const int cell = static_cast<int>(position);
    const int first = cell < tile_side(window) ? cell : cell - 1;
    const float step = 2 / static_cast<float>(window);
    const float start = (static_cast<float>(first + 1) - position) * step - 1;
    // The CPU works out all eight at once.
    for (int index = 0; index < max_window; ++index) {
        weights[index] = SpreadWindow{window}.at(start + static_cast<float>(index) * step);
    }
    float sum = 0;
    TWIDDLE_UNROLL
    for (int index = 0; index < max_window; ++index) {
        weights[index] = index < window ? weights[index] : 0;
        sum += weights[index];
    }
    const float scale = 1 / sum;
    for (float& weight : weights) {
        weight *= scale;
    }
    return first;
}

template <class Real>
TWIDDLE_INLINE void spline_weights(Real position, Real mass, Real (&weights)[spline_terms]) {
    const Real rest = 1 - position;
    const Real sixth = mass / 6;
    weights[0] = sixth * rest * rest * rest;
    weights[1] = sixth * (4 + position * position * (3 * position - 6));
    weights[2] = sixth * (4 + rest * rest * (3 * rest - 6));
    weights[3] = sixth * position * position * position;
}

/// Some of one level's grids, to be spread onto. Sums are in double, as a cusp may add millions of
/// splats to one cell.
struct Grids {
    double* cells;
    int width;  ///< without the spare ones
    int height;
    int first_bin;  ///< the bin whose first spline is the first of these grids
    int count;
    int window;

    [[nodiscard]] TWIDDLE_INLINE std::size_t pitch() const {
        return static_cast<std::size_t>(width) + patch_side;
    }
    [[nodiscard]] TWIDDLE_INLINE std::size_t grid_cells() const {
        return pitch() * (static_cast<std::size_t>(height) + patch_side);
    }
    /// The corner of a key's patch for one of its splines, or null if that grid is not here.
    [[nodiscard]] TWIDDLE_INLINE double* patch(Key key, int term) const {
        const int grid = key.bin() - first_bin + term;
        const auto index = [](int number) { return static_cast<std::size_t>(number); };
        return grid < 0 || grid >= count
                   ? nullptr
                   : cells + index(grid) * grid_cells() +
                         (index(key.tile_y()) * pitch() + index(key.tile_x())) *
                             index(tile_side(window));
    }
};

/// A piece of a function, by its four coefficients.
struct alignas(16) Piece {
    float value;
    float first;
    float second;
    float third;
};

/// The mass of a projected kernel between its centre and a corner, as bilinear pieces. A pixel gets
/// the difference at its four corners, which conserves mass whatever the table's errors.
struct MassTable {
    static constexpr int steps = 128;

    /// A corner's distance along one axis, ready to be looked up.
    struct Edge {
        TWIDDLE_INLINE explicit Edge(float supports) : sign(supports < 0 ? -1.0F : 1.0F) {
            const float size = std::fabs(supports);
            const float position = (size < 1 ? size : 1) * steps;
            step = static_cast<int>(position);
            rest = position - static_cast<float>(step);
        }
        Edge() = default;

        float sign;
        int step;
        float rest;
    };

    TWIDDLE_INLINE float operator()(const Edge& x, const Edge& y) const {
        const Piece piece = pieces[y.step * (steps + 1) + x.step];
        return x.sign * y.sign *
               (piece.value + x.rest * piece.first +
                y.rest * (piece.second + x.rest * piece.third));
    }

    const Piece* pieces;
};

/// The image as it is summed. Level 0 of a hybrid image is deposited straight onto it.
struct Canvas {
    static constexpr int tile = 16;
    /// A deposit reaches this far past its tile, and its tile as far past the image.
    static constexpr int overhang = 8;
    static constexpr int margin = 2 * overhang;
    /// Deposits go into bins by their corners along an axis: up to 4, 8, 16 and 32.
    static constexpr int bins = 4;
    static constexpr float least_support = 1e-4F;

    TWIDDLE_INLINE static int bin_of(float support) {
        return support < 0.99F ? 0 : support < 2.99F ? 1 : support < 6.99F ? 2 : 3;
    }
    /// The pixel, from the tile's corner, in which a splat starts or ends.
    TWIDDLE_INLINE static int pixel_of(float position) {
        const int pixel = static_cast<int>(position + overhang) - overhang;
        return pixel < tile + overhang ? pixel : pixel - 1;
    }

    [[nodiscard]] TWIDDLE_INLINE std::ptrdiff_t pitch() const { return width + 2 * margin + tile; }
    [[nodiscard]] std::size_t size() const {
        return static_cast<std::size_t>(pitch() * (height + 2 * margin + tile));
    }
    [[nodiscard]] TWIDDLE_INLINE double* at(int row, int column) const {
        return sums + (row + margin) * pitch() + column + margin;
    }
    [[nodiscard]] TWIDDLE_INLINE double* corner(Key key) const {
        return at(key.tile_y() * tile - overhang, key.tile_x() * tile - overhang);
    }

    double* sums;
    int width;
    int height;
};

/// The kernel's transform as cubic pieces, for the direct sum. It is under 1e-8 past their end.
struct TransformTable {
    static constexpr int cycles = 32;
    static constexpr int steps_per_cycle = 32;
    static constexpr int size = cycles * steps_per_cycle + 1;

    TWIDDLE_INLINE float operator()(float steps) const {
        const float position = steps < size - 1 ? steps : size - 1;
        const int step = static_cast<int>(position);
        const float rest = position - static_cast<float>(step);
        const Piece piece = pieces[step];
        return piece.value + rest * (piece.first + rest * (piece.second + rest * piece.third));
    }

    const Piece* pieces;
};

/// The spectrum of a periodic image, in the layout of numpy.fft.rfft2.
struct HalfSpectrum {
    [[nodiscard]] TWIDDLE_INLINE int pitch() const { return width / 2 + 1; }
    [[nodiscard]] std::size_t size() const {
        return static_cast<std::size_t>(pitch()) * static_cast<std::size_t>(height);
    }
    [[nodiscard]] TWIDDLE_INLINE bool has_row(int ky) const {
        return 2 * ky < height && -2 * ky <= height;
    }
    [[nodiscard]] TWIDDLE_INLINE detail::Complex<double>& at(int ky, int kx) const {
        return bins[(ky < 0 ? ky + height : ky) * pitch() + kx];
    }
    /// In cycles per pixel.
    [[nodiscard]] TWIDDLE_INLINE float frequency(int ky, int kx) const {
        const float fx = static_cast<float>(kx) * step_x;
        const float fy = static_cast<float>(ky) * step_y;
        return std::sqrt(fx * fx + fy * fy);
    }

    detail::Complex<double>* bins;
    int width;
    int height;
    float step_x;
    float step_y;
};

}  // namespace twiddle::render
