#include "render/power/mesh.hpp"

#include <algorithm>
#include <bit>

namespace twiddle::render {
namespace {

/// How much finer than the shells the grid is, and the window that suits it.
struct Accuracy {
    double cells_per_cycle;
    SpreadWindow window;
};

/// The hardest cases are a single point and a thin sheet across an axis, whose aliases are as
/// strong as their modes and add up in phase. The three choices leave them within 1e-2, 5e-4 and
/// 2e-5. A window's sharpness is the one that makes the larger of those two errors least.
Accuracy accuracy_for(const PowerOptions& options) {
    if (options.tolerance >= 1e-2) {
        return {2.5, {5, 1.73F}};
    }
    return options.tolerance >= 1e-3 ? Accuracy{3, {6, 2.02F}} : Accuracy{3, {8, 2.02F}};
}

}  // namespace

Mesh::Mesh(const PowerOptions& options)
    : window(accuracy_for(options).window), tile_side(mesh_tile_side(window.cells)) {
    const double cells_per_cycle = accuracy_for(options).cells_per_cycle;
    constexpr double least_cells = 32;
    const std::size_t shells = options.grid / 2;
    const double longest = std::ranges::max(options.box);
    for (std::size_t axis = 0; axis < 3; ++axis) {
        reach[axis] =
            static_cast<int>((static_cast<double>(shells) + 0.5) * (options.box[axis] / longest));
        cells[axis] = quick_size(std::max(cells_per_cycle * reach[axis], least_cells));
        tiles[axis] = (cells[axis] - 1) / tile_side + 1;
    }
    tile_bits = static_cast<int>(std::bit_width(static_cast<unsigned>(tile_count() - 1)));
    offset_bits = (64 - tile_bits) / 3;
    cells_per_step = std::ldexp(static_cast<float>(tile_side), -offset_bits);
    for (std::size_t axis = 0; axis < 3; ++axis) {
        inverse_box[axis] = 1 / options.box[axis];
        steps_per_box[axis] = cells[axis] / double{cells_per_step};
    }
}

}  // namespace twiddle::render
