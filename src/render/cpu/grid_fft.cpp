#include "render/cpu/grid_fft.hpp"

#include <algorithm>

#include "core/sizes.hpp"

namespace twiddle::render {
namespace {

using detail::as;
using Bin = std::complex<float>;

/// The plan for a key. Views share few sizes, so when there are many plans all are dropped.
template <class Plans, class... Arguments>
const auto& plan_for(Plans& plans, const typename Plans::key_type& key, Arguments... arguments) {
    constexpr std::size_t most_plans = 64;
    if (plans.size() == most_plans && !plans.contains(key)) {
        plans.clear();
    }
    return plans.try_emplace(key, arguments...).first->second;
}

}  // namespace

double* GridFft::cells(std::size_t count) {
    if (count > cell_count_) {
        cells_.reset();
        cell_count_ = 0;
        is_clean_ = false;
        cells_ = detail::allocate_host(count * sizeof(double));
        cell_count_ = count;
    }
    double* const cells = as<double>(cells_);
    if (!std::exchange(is_clean_, false)) {
        detail::for_ranges(&pool_, cell_count_, 1 << 18, [&](std::size_t first, std::size_t last) {
            std::fill(cells + first, cells + last, 0);
        });
    }
    return cells;
}

int GridFft::pitch_for(int columns, const Grids& grids) {
    // An odd number of the widest vectors, so that a column does not fall in few sets of the cache.
    constexpr int vector = 16;
    return std::min((((columns - 1) / vector + 1) | 1) * vector, grids.width / 2 + 1);
}

void GridFft::run(const Splats& splats, const Grids& grids, int pitch, Bin* bins) {
    transform_rows(find_extents(splats, grids), grids, static_cast<std::size_t>(pitch), bins);
    is_clean_ = true;
    transform_columns(grids, static_cast<std::size_t>(pitch), bins);
}

std::vector<GridFft::Extent> GridFft::find_extents(const Splats& splats, const Grids& grids) {
    const int side = tile_side(grids.window);
    const int height = grids.height + patch_side;
    std::vector<Extent> extents(static_cast<std::size_t>(grids.count * height));
    for (const Key* key = splats.keys; key != splats.keys + splats.count;) {
        const Key start = *key;
        Extent line;
        for (; key != splats.keys + splats.count && key->line() == start.line(); ++key) {
            line = {std::min(line.first, key->tile_x() * side),
                    std::max(line.end, key->tile_x() * side + patch_side)};
        }
        const int first_grid = start.bin() - grids.first_bin;
        for (int grid = std::max(first_grid, 0);
             grid < std::min(first_grid + spline_terms, grids.count); ++grid) {
            Extent* const top = extents.data() + grid * height + start.tile_y() * side;
            for (Extent& row : std::span{top, patch_side}) {
                row = {std::min(row.first, line.first), std::max(row.end, line.end)};
            }
        }
    }
    return extents;
}

void GridFft::transform_rows(const std::vector<Extent>& extents, const Grids& grids,
                             std::size_t pitch, Bin* bins) {
    const auto width = static_cast<std::size_t>(grids.width);
    const auto height = static_cast<std::size_t>(grids.height);
    const cpu::RealRowFft<float>& fft = plan_for(rows_, width, width);
    const std::size_t line_floats = cpu::aligned_size<float>(width + patch_side);
    reserve_work(2 * line_floats + fft.work_size());

    // Moves a row of cells onto a line of floats, and returns whether there was anything in it.
    const auto take = [&](std::size_t row, float* line) {
        double* const cells = grids.cells + row * grids.pitch();
        for (int column = extents[row].first; column < extents[row].end; ++column) {
            line[column] += static_cast<float>(std::exchange(cells[column], 0));
        }
        return extents[row].end != 0;
    };
    const std::size_t rows = static_cast<std::size_t>(grids.count) * height;
    constexpr std::size_t each = 16;
    pool_.for_each(detail::divide_up(rows, each), [&](std::size_t task, unsigned worker) {
        float* const line = as<float>(work_[worker]);
        Bin* const whole = cpu::as_complex(line + line_floats);
        for (std::size_t row = task * each; row < std::min((task + 1) * each, rows); ++row) {
            const std::size_t stored = row + row / height * patch_side;
            std::fill_n(line, line_floats, 0);
            const bool has_spare = row % height < patch_side && take(stored + height, line);
            if (take(stored, line) || has_spare) {
                std::transform(line, line + patch_side, line + width, line, std::plus{});
                fft.forward(line, whole, 1, line + 2 * line_floats, nullptr);
                std::copy_n(whole, pitch, bins + row * pitch);
            } else {
                std::fill_n(bins + row * pitch, pitch, 0);
            }
        }
    });
}

void GridFft::transform_columns(const Grids& grids, std::size_t pitch, Bin* bins) {
    const auto height = static_cast<std::size_t>(grids.height);
    const cpu::AxisFft<float>& fft = plan_for(columns_, {height, pitch}, height, pitch);
    reserve_work(fft.work_size());
    // Neighbouring strips share cache lines and what is read ahead, so a task takes several.
    constexpr std::size_t each = 8;
    const std::size_t strips = static_cast<std::size_t>(grids.count) * fft.strips();
    pool_.for_each(detail::divide_up(strips, each), [&](std::size_t task, unsigned worker) {
        for (std::size_t strip = task * each; strip < std::min((task + 1) * each, strips);
             ++strip) {
            Bin* const grid = bins + strip / fft.strips() * fft.matrix_size();
            fft.transform({grid, {1, 1}}, {grid, {1, 1}}, strip % fft.strips(),
                          as<float>(work_[worker]));
        }
    });
}

void GridFft::reserve_work(std::size_t floats) {
    if (floats > work_floats_) {
        work_floats_ = 0;
        work_.clear();
        while (work_.size() < pool_.size()) {
            work_.push_back(detail::allocate_host(floats * sizeof(float)));
        }
        work_floats_ = floats;
    }
}

}  // namespace twiddle::render
