// The steps of a view that do a little for each row and column, written once for both devices.
#pragma once

#include <cmath>
#include <variant>

#include "render/flag.hpp"
#include "render/geometry.hpp"
#include "render/plan.hpp"

namespace twiddle::render {

using detail::Complex;

/// Where each bin starts among the sorted particles.
struct BinOffsets {
    std::uint32_t starts[max_bins + 1];
    std::uint32_t crosses_an_edge;  ///< whether a first-layer splat crosses the image's edge
};

/// Makes each point a splat with a key. Those that miss the view go in the bin after the last.
struct BinParticles {
    static constexpr const char* name = "place particles";

    TWIDDLE_INLINE void operator()(int /*row*/, int index) const {
        const Point point = points[index];
        const ScreenPosition projected = project(point.position);
        const double x = projected.x + shift_x;
        const double y = projected.y + shift_y;
        const double wanted = point.support * support_scale;
        const float support = wanted < largest ? static_cast<float>(wanted) : largest;
        const double beyond_x = std::fabs(x) - 0.5 * width;
        const double beyond_y = std::fabs(y) - 0.5 * height;
        const double beyond = beyond_x > beyond_y ? beyond_x : beyond_y;
        Splat splat{0, 0, support, point.mass};
        Key key = Key::of(bins, 0, 0);
        if (projected.in_slab && (is_periodic || beyond <= support)) {
            key =
                deposits && support < first_octave ? on_canvas(x, y, splat) : on_grid(x, y, splat);
            if (key.bin() >= Canvas::bins && support < first_layer_end && beyond > -support) {
                raise_flag(offsets->crosses_an_edge);
            }
        }
        keys[index] = key;
        splats[index] = splat;
    }

    /// Splits a position from 0 to `cells` into its tile and the offset `rest` within that tile.
    TWIDDLE_INLINE static int split(double position, int cells, int side, float& rest) {
        // A particle so far away that its phase has overflowed may as well be anywhere.
        position = position >= 0 && position <= cells ? position : 0;
        const int tile = static_cast<int>(position < cells ? position : cells - 1) / side;
        rest = static_cast<float>(position - tile * side);
        return tile;
    }

    TWIDDLE_INLINE Key on_canvas(double x, double y, Splat& splat) const {
        constexpr int overhang = Canvas::overhang;
        splat.size = splat.size > Canvas::least_support ? splat.size : Canvas::least_support;
        return Key::of(
            Canvas::bin_of(splat.size),
            split(y + 0.5 * height + overhang, height + 2 * overhang, Canvas::tile, splat.y),
            split(x + 0.5 * width + overhang, width + 2 * overhang, Canvas::tile, splat.x));
    }

    TWIDDLE_INLINE Key on_grid(double x, double y, Splat& splat) const {
        const bool is_octave = splat.size >= first_octave;
        const Level& level = levels[is_octave ? std::ilogb(splat.size) - 2 : 0];
        int interval = 0;
        if (spreads) {
            const float fraction =
                is_octave ? std::log2(splat.size / level.lowest)
                          : std::asinh(splat.size / knee) / std::asinh(first_octave / knee);
            const float position = fraction * static_cast<float>(level.intervals);
            interval = fraction < 1 ? static_cast<int>(position) : level.intervals;
            interval -= interval == level.intervals ? 1 : 0;
            splat.size = position - static_cast<float>(interval);
        }
        x = x * level.scale_x + level.shift_x;
        y = y * level.scale_y + level.shift_y;
        return Key::of(level.first_bin + interval,
                       split((y - std::floor(y)) * level.height, level.height, tile, splat.y),
                       split((x - std::floor(x)) * level.width, level.width, tile, splat.x));
    }

    const Point* points;
    Projection project;
    double shift_x;  ///< to one copy of a periodic box
    double shift_y;
    double support_scale;
    float largest;
    int width;
    int height;
    bool is_periodic;
    bool deposits;
    bool spreads;
    int tile;
    const Level* levels;
    int bins;
    Key* keys;
    Splat* splats;
    BinOffsets* offsets;
};

struct FindStarts {
    static constexpr const char* name = "count particles";

    TWIDDLE_INLINE void operator()(int /*row*/, int bin) const {
        std::size_t low = 0;
        std::size_t high = sorted.count;
        while (low < high) {
            const std::size_t middle = (low + high) / 2;
            if (sorted.keys[middle].bin() < bin) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        offsets->starts[bin] = static_cast<std::uint32_t>(low);
    }

    Splats sorted;
    BinOffsets* offsets;
};

/// Folds the grids' spare cells back, and leaves floats for the FFT. Rows run through all grids.
struct FoldGrids {
    static constexpr const char* name = "fold grids";

    TWIDDLE_INLINE void operator()(int row, int column) const {
        const int y = row % grids.height;
        const auto pitch = static_cast<std::ptrdiff_t>(grids.pitch());
        const double* cell =
            grids.cells + (row / grids.height * (grids.height + patch_side) + y) * pitch + column;
        double sum = cell[0] + (column < patch_side ? cell[grids.width] : 0);
        if (y < patch_side) {
            cell += grids.height * pitch;
            sum += cell[0] + (column < patch_side ? cell[grids.width] : 0);
        }
        out[std::ptrdiff_t{row} * grids.width + column] = static_cast<float>(sum);
    }

    Grids grids;
    float* out;
};

/// Adds the grids' transforms to a spectrum, times their responses, and deconvolves the window.
struct CombineGrids {
    static constexpr const char* name = "combine grids";

    TWIDDLE_INLINE void operator()(int row, int kx) const {
        const int ky = row - max_ky;
        const float position = spectrum.frequency(ky, kx) * samples_per_cycle;
        if (!spectrum.has_row(ky) || position > static_cast<float>(samples)) {
            return;
        }
        const int sample = static_cast<int>(position);
        const float rest = position - static_cast<float>(sample);
        const float* const below = responses + sample * response_pitch;
        const Complex<float>* bin = bins + (ky < 0 ? ky + grids.height : ky) * pitch + kx;
        Complex<float> sum{0, 0};
        for (int grid = 0; grid < grids.count; ++grid, bin += pitch * grids.height) {
            const float response =
                below[grid] + rest * (below[grid + response_pitch] - below[grid]);
            sum = {sum.re + response * bin->re, sum.im + response * bin->im};
        }
        const float scale =
            correction(kx, grids.width) * correction(ky < 0 ? -ky : ky, grids.height);
        Complex<double>& total = spectrum.at(ky, kx);
        total = {total.re + sum.re * scale, total.im + sum.im * scale};
    }

    [[nodiscard]] TWIDDLE_INLINE float correction(int k, int cells) const {
        const int scaled = k * 2 * Scheme::correction_steps;
        const float* const below = corrections + scaled / cells;
        return below[0] + static_cast<float>(scaled % cells) / static_cast<float>(cells) *
                              (below[1] - below[0]);
    }

    HalfSpectrum spectrum;
    Grids grids;
    const Complex<float>* bins;
    std::ptrdiff_t pitch;
    int max_ky;
    const float* responses;
    int response_pitch;
    int samples;
    float samples_per_cycle;
    const float* corrections;
};

/// Prepares a spectrum for its inverse FFT. With `averages`, a node becomes the mean over a pixel.
struct FilterSpectrum {
    static constexpr const char* name = "filter spectrum";

    TWIDDLE_INLINE void operator()(int row, int kx) const {
        const int ky = wave_number(row, spectrum.height);
        const double gain =
            averages ? scale * sinc(kx, spectrum.step_x) * sinc(ky, spectrum.step_y) : scale;
        const Complex<double> bin = spectrum.at(ky, kx);
        out[row * spectrum.pitch() + kx] = {static_cast<float>(bin.re * gain),
                                            static_cast<float>(bin.im * gain)};
    }

    TWIDDLE_INLINE static float sinc(int k, float step) {
        const float angle = std::numbers::pi_v<float> * static_cast<float>(k) * step;
        return k == 0 ? 1 : std::sin(angle) / angle;
    }

    HalfSpectrum spectrum;
    bool averages;
    double scale;
    Complex<float>* out;
};

/// Scales a spectrum to the particles' units, and applies the beam.
struct ScaleSpectrum {
    static constexpr const char* name = "scale spectrum";

    TWIDDLE_INLINE void operator()(int row, int kx) const {
        const int ky = wave_number(row, spectrum.height);
        const double spread = std::numbers::pi * deviation * spectrum.frequency(ky, kx);
        const double gain = deviation > 0 ? scale * std::exp(-2 * spread * spread) : scale;
        const Complex<double> bin = spectrum.at(ky, kx);
        double* const parts = out + 2 * (row * spectrum.pitch() + kx);
        parts[0] = bin.re * gain;
        parts[1] = bin.im * gain;
    }

    HalfSpectrum spectrum;
    double scale;
    double deviation;
    double* out;
};

/// Adds a layer's image to the canvas, by cubic interpolation if it is coarser.
struct AddLayer {
    static constexpr const char* name = "add layer";

    TWIDDLE_INLINE void operator()(int row, int column) const {
        if (shift == 0) {
            *canvas.at(row, column) += nodes[row * pitch + column];
            return;
        }
        const Piece x = weights(column);
        const Piece y = weights(row);
        const float* const corner = nodes + (row >> shift) * pitch + (column >> shift);
        const auto line = [&](int index) {
            const float* const at = corner + index * pitch;
            return x.value * at[0] + x.first * at[1] + x.second * at[2] + x.third * at[3];
        };
        *canvas.at(row, column) +=
            y.value * line(0) + y.first * line(1) + y.second * line(2) + y.third * line(3);
    }

    /// Lagrange's, for the nodes at -1, 0, 1 and 2.
    [[nodiscard]] TWIDDLE_INLINE Piece weights(int pixel) const {
        const float t =
            static_cast<float>(pixel & ((1 << shift) - 1)) / static_cast<float>(1 << shift);
        const float inner = t * (t - 1) * (1.0F / 6);
        const float outer = (t + 1) * (t - 2) * 0.5F;
        return {-inner * (t - 2), outer * (t - 1), -outer * t, inner * (t + 1)};
    }

    Canvas canvas;
    const float* nodes;
    std::ptrdiff_t pitch;
    int shift;  ///< the logarithm of the spacing
};

/// Crops the canvas or, if it is periodic, folds its margins in.
struct FinishImage {
    static constexpr const char* name = "finish image";

    TWIDDLE_INLINE void operator()(int row, int column) const {
        double sum = *canvas.at(row, column);
        if (is_periodic) {
            constexpr int margin = Canvas::margin;
            sum = 0;
            for (int y = (row + margin) % canvas.height; y < canvas.height + 2 * margin;
                 y += canvas.height) {
                for (int x = (column + margin) % canvas.width; x < canvas.width + 2 * margin;
                     x += canvas.width) {
                    sum += *canvas.at(y - margin, x - margin);
                }
            }
        }
        out[row * canvas.width + column] = sum * scale;
    }

    Canvas canvas;
    bool is_periodic;
    double scale;
    double* out;
};

/// Blurs down the columns of `in`, and writes them as rows: twice makes a 2-D blur. The input has
/// `side` rows to spare at each end, or else is periodic.
struct Blur {
    static constexpr const char* name = "blur image";

    TWIDDLE_INLINE void operator()(int row, int column) const {
        int source = in_rows == out_columns ? ((row - side) % in_rows + in_rows) % in_rows : row;
        double sum = 0;
        for (int tap = 0; tap <= 2 * side; ++tap) {
            sum += taps[tap] * in[source * in_columns + column];
            source = source + 1 == in_rows ? 0 : source + 1;
        }
        out[column * out_columns + row] = sum;
    }

    const double* in;
    int in_rows;
    int in_columns;
    const double* taps;
    int side;
    double* out;
    int out_columns;
};

/// Each particle's speed away from the viewer.
struct ProjectVelocities {
    static constexpr const char* name = "project velocities";

    TWIDDLE_INLINE void operator()(int /*row*/, int index) const {
        const float* const velocity = velocities + std::ptrdiff_t{3} * index;
        out[index] = static_cast<float>(offset + velocity[0] * away[0] + velocity[1] * away[1] +
                                        velocity[2] * away[2]);
    }

    const float* velocities;
    double away[3];
    double offset;
    float* out;
};

using Step = std::variant<BinParticles, FindStarts, FoldGrids, CombineGrids, FilterSpectrum,
                          ScaleSpectrum, AddLayer, FinishImage, Blur, ProjectVelocities>;

}  // namespace twiddle::render
