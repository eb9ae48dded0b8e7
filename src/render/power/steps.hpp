// The steps of a power spectrum that do a little for each row and column, for both devices.
#pragma once

#include <cmath>
#include <variant>

#include "render/flag.hpp"
#include "render/power/mesh.hpp"

namespace twiddle::render {

/// Gives each particle its key and, if there are masses, its weight.
template <class Real>
struct MakeKeys {
    static constexpr const char* name = "place particles";

    TWIDDLE_INLINE void operator()(int /*row*/, int index) const {
        const Real* const stored = positions + std::ptrdiff_t{3} * index;
        const Real position[3]{stored[0], stored[1], stored[2]};
        if (position[0] * 0 + position[1] * 0 + position[2] * 0 != 0) {
            raise_flag(*is_not_finite);
        }
        keys[index] = mesh.key_of(position);
        if (masses != nullptr) {
            weights[index] = static_cast<float>(masses[index] * weight_per_mass);
        }
    }

    Mesh mesh;
    const Real* positions;
    const Real* masses;
    double weight_per_mass;
    std::uint64_t* keys;
    float* weights;
    std::uint32_t* is_not_finite;
};

/// For each run of masses: their sum, the sum of their squares, and how many are not valid.
template <class Real>
struct SumMasses {
    static constexpr const char* name = "sum masses";
    static constexpr int run = 64;

    TWIDDLE_INLINE void operator()(int /*row*/, int column) const {
        double sum = 0;
        double squares = 0;
        int invalid = 0;
        const int end = count - column * run < run ? count : column * run + run;
        for (int index = column * run; index < end; ++index) {
            const double mass = masses[index];
            sum += mass;
            squares += mass * mass;
            invalid += mass >= 0 && mass < HUGE_VAL ? 0 : 1;
        }
        double* const own = sums + std::ptrdiff_t{3} * column;
        own[0] = sum;
        own[1] = squares;
        own[2] = invalid;
    }

    const Real* masses;
    int count;
    double* sums;
};

/// How the modes are shared out. A column is a shell, and a row is one |kz| with a run of |ky|.
/// Along kx a shell is one range of modes, so each thread gathers its own, with no atomics.
struct Shells {
    static constexpr int run = 4;

    /// What is known of one wave number along one axis.
    struct alignas(16) Wave {
        double square;  ///< of k, in fundamentals
        float gain;     ///< of power, which undoes the window
    };

    [[nodiscard]] TWIDDLE_INLINE int runs() const { return mesh.reach[1] / run + 1; }
    [[nodiscard]] int rows() const { return runs() * (mesh.reach[2] + 1); }

    /// In a table of all wave numbers from zero to the mesh's reach.
    [[nodiscard]] TWIDDLE_INLINE int index(int kx, int ky, int kz) const {
        return (kz * (mesh.reach[1] + 1) + ky) * (mesh.reach[0] + 1) + kx;
    }

    /// Calls `visit(kx, ky, kz, modes)`, where `modes` is 8, or fewer if a wave number is zero.
    template <class Visit>
    TWIDDLE_INLINE void for_each_octant(int row, int shell, const Visit& visit) const {
        const int kz = row / runs();
        const int first_ky = row % runs() * run;
        for (int ky = first_ky; ky < first_ky + run && ky <= mesh.reach[1]; ++ky) {
            const double across = waves[1][ky].square + waves[2][kz].square;
            const int lines = (ky == 0 ? 1 : 2) * (kz == 0 ? 1 : 2);
            const int end = first_kx(shell + 1.5, across);
            for (int kx = end > 0 ? first_kx(shell + 0.5, across) : 0; kx < end; ++kx) {
                visit(kx, ky, kz, kx == 0 ? lines : 2 * lines);
            }
        }
    }

    /// The first mode of a line that is at least this far from the origin.
    [[nodiscard]] TWIDDLE_INLINE int first_kx(double radius, double across) const {
        const double along = radius * radius - across;
        const int first = along > 0 ? static_cast<int>(std::ceil(std::sqrt(along) * kx_scale)) : 0;
        return first <= mesh.reach[0] ? first : mesh.reach[0] + 1;
    }

    Mesh mesh;
    int count;
    const Wave* waves[3];
    double kx_scale;  ///< wave numbers in a fundamental
};

/// For each shell: the number of its modes, and the sum of their |k|.
struct CountModes {
    static constexpr const char* name = "count modes";

    TWIDDLE_INLINE void operator()(int row, int shell) const {
        double count = 0;
        double sum = 0;
        shells.for_each_octant(row, shell, [&](int kx, int ky, int kz, int modes) {
            count += modes;
            sum += modes * std::sqrt(shells.waves[0][kx].square + shells.waves[1][ky].square +
                                     shells.waves[2][kz].square);
        });
        double* const own = out + 2 * (std::ptrdiff_t{row} * shells.count + shell);
        own[0] = count;
        own[1] = sum;
    }

    Shells shells;
    double* out;
};

/// The mean power of the modes at plus and minus each wave number. A row is one |ky| and |kz|.
///
/// The cells have been transformed in place, with neighbours along x as complex pairs. That takes
/// half the memory of a real transform, and less time. Each mode is untangled here.
struct FindPowers {
    static constexpr const char* name = "find powers";
    using Bin = detail::Complex<float>;

    TWIDDLE_INLINE void operator()(int row, int kx) const {
        const Mesh& mesh = shells.mesh;
        const int ky = row % (mesh.reach[1] + 1);
        const int kz = row / (mesh.reach[1] + 1);
        const Shells::Wave waves[]{shells.waves[0][kx], shells.waves[1][ky], shells.waves[2][kz]};
        const double beyond = shells.count + 1;
        if (waves[0].square + waves[1].square + waves[2].square > beyond * beyond) {
            return;
        }
        const int pairs = mesh.cells[0] / 2;
        const int minus_x = kx == 0 ? 0 : pairs - kx;
        const Bin turn = turns[kx];
        // This is four times the power.
        const auto power = [&](int y, int z, int minus_y, int minus_z) {
            const Bin own = bins[mesh.row_index(y, z) * pairs + kx];
            const Bin mirror = bins[mesh.row_index(minus_y, minus_z) * pairs + minus_x];
            const Bin odd{own.im + mirror.im, mirror.re - own.re};
            const float re = own.re + mirror.re + turn.re * odd.re - turn.im * odd.im;
            const float im = own.im - mirror.im + turn.re * odd.im + turn.im * odd.re;
            return re * re + im * im;
        };
        const int y = mesh.cells[1] - ky;
        const int z = mesh.cells[2] - kz;
        powers[shells.index(kx, ky, kz)] = (power(ky, kz, y, z) + power(y, z, ky, kz) +
                                            power(ky, z, y, kz) + power(y, kz, ky, z)) *
                                           (waves[0].gain * waves[1].gain * waves[2].gain / 16);
    }

    Shells shells;
    const Bin* turns;  ///< exp(-2 pi i kx / cells)
    const Bin* bins;
    float* powers;
};

/// For each shell, the sum of its modes' powers. Gathering them straight from the bins would take
/// twice as long on a card as both steps do.
struct SumPowers {
    static constexpr const char* name = "sum powers";

    TWIDDLE_INLINE void operator()(int row, int shell) const {
        float sum = 0;
        shells.for_each_octant(row, shell, [&](int kx, int ky, int kz, int modes) {
            sum += static_cast<float>(modes) * powers[shells.index(kx, ky, kz)];
        });
        out[std::ptrdiff_t{row} * shells.count + shell] = sum;
    }

    Shells shells;
    const float* powers;
    double* out;
};

/// Adds up each run of the rows of a table.
struct SumRows {
    static constexpr const char* name = "sum rows";
    static constexpr int run = 32;

    TWIDDLE_INLINE void operator()(int row, int column) const {
        const int end = rows - row * run < run ? rows : row * run + run;
        double sum = 0;
        for (int index = row * run; index < end; ++index) {
            sum += in[std::ptrdiff_t{index} * columns + column];
        }
        out[std::ptrdiff_t{row} * columns + column] = sum;
    }

    const double* in;
    int rows;
    int columns;
    double* out;
};

using MeshStep = std::variant<MakeKeys<float>, MakeKeys<double>, SumMasses<float>,
                              SumMasses<double>, CountModes, FindPowers, SumPowers, SumRows>;

}  // namespace twiddle::render
