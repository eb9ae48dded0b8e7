// The 3-D grid of a power spectrum, and how particles are sorted onto it.
//
// The grid is somewhat finer than the shells need, and a particle is spread over a window of a few
// cells. The grid is cut into tiles. A particle's key holds its tile and its position in that tile,
// so sorting by key brings together all the particles that add to one patch of the grid.
#pragma once

#include <cstddef>
#include <cstdint>

#include "render/window.hpp"
#include "twiddle/power_spectrum.hpp"

namespace twiddle::render {

/// The side of a tile. Its patch then fits a CPU's first cache and any card's shared memory.
constexpr int mesh_tile_side(int window) {
    return window == 5 ? 16 : 12;
}

/// Axis 0 is x, along which cells are adjacent in memory.
struct Mesh {
    explicit Mesh(const PowerOptions& options);

    /// The key of a position, which must be finite.
    template <class Real>
    [[nodiscard]] TWIDDLE_INLINE std::uint64_t key_of(const Real* position) const {
        int tile = 0;
        std::uint64_t offsets = 0;
        TWIDDLE_UNROLL
        for (int axis = 2; axis >= 0; --axis) {
            const double periods = position[axis] * inverse_box[axis];
            const double steps = (periods - std::floor(periods)) * steps_per_box[axis];
            const int step = steps < steps_per_box[axis] ? static_cast<int>(steps) : 0;
            tile = tile * tiles[axis] + (step >> offset_bits);
            offsets =
                offsets << offset_bits | static_cast<unsigned>(step & ((1 << offset_bits) - 1));
        }
        return static_cast<std::uint64_t>(tile) << 3 * offset_bits | offsets;
    }

    [[nodiscard]] TWIDDLE_INLINE std::uint32_t tile_of(std::uint64_t key) const {
        return static_cast<std::uint32_t>(key >> 3 * offset_bits);
    }
    /// In cells from the corner of the key's tile. The window starts in the cell that holds this
    /// position, which moves all particles alike and so changes no power.
    [[nodiscard]] TWIDDLE_INLINE float position_of(std::uint64_t key, int axis) const {
        const int step = static_cast<int>(key >> axis * offset_bits) & ((1 << offset_bits) - 1);
        return static_cast<float>(step) * cells_per_step;
    }
    /// The first cell of a tile along an axis.
    [[nodiscard]] TWIDDLE_INLINE int corner_of(std::uint32_t tile, int axis) const {
        const int before = axis == 0 ? 1 : axis == 1 ? tiles[0] : tiles[0] * tiles[1];
        return static_cast<int>(tile) / before % tiles[axis] * tile_side;
    }
    /// A patch may reach past the end of an axis, by less than the axis's length.
    [[nodiscard]] TWIDDLE_INLINE int wrapped(int cell, int axis) const {
        return cell < cells[axis] ? cell : cell - cells[axis];
    }
    [[nodiscard]] TWIDDLE_INLINE std::ptrdiff_t row_index(int y, int z) const {
        return std::ptrdiff_t{wrapped(z, 2)} * cells[1] + wrapped(y, 1);
    }

    [[nodiscard]] TWIDDLE_INLINE int tile_count() const { return tiles[0] * tiles[1] * tiles[2]; }
    /// That of the cells, as complex pairs.
    [[nodiscard]] Shape pair_shape() const {
        const auto side = [&](int axis) { return static_cast<std::size_t>(cells[axis]); };
        return {side(2), side(1), side(0) / 2};
    }
    [[nodiscard]] std::size_t cell_count() const { return 2 * pair_shape().size(); }

    SpreadWindow window;
    int tile_side;
    int cells[3]{};  ///< each a multiple of 4
    int tiles[3]{};
    int reach[3]{};  ///< the highest wave number that lies in a shell
    int tile_bits = 0;
    int offset_bits = 0;  ///< for each axis; a step is under 1e-6 of the box
    float cells_per_step = 0;
    double inverse_box[3]{};
    double steps_per_box[3]{};
};

}  // namespace twiddle::render
