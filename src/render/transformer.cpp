#include "render/transformer.hpp"

#include <algorithm>

namespace twiddle::render {
namespace {

using detail::as;

/// A level's grids are made this many cells at a time, which take 512 MiB, or else one by one.
constexpr std::size_t most_cells = std::size_t{1} << 25;

/// The highest wave number of a period that is within a frequency.
int reach_of(double frequency, float step, int period) {
    return static_cast<int>(std::min(frequency / step, period / 2.0));
}

}  // namespace

Transformer::Transformer(Kernel kernel, std::optional<double> tolerance, Workshop& workshop)
    : workshop_(workshop) {
    detail::Backend& backend = workshop.backend();
    if (!tolerance) {
        pieces_ = detail::upload_table(backend, transform_pieces(kernel));
        return;
    }
    if (!backend.is_gpu()) {
        cpu_fft_.emplace(detail::pool_of(backend));
    }
    scheme_.emplace(kernel, *tolerance);
    responses_ = {detail::upload_table(backend, scheme_->responses[0].table),
                  detail::upload_table(backend, scheme_->responses[1].table)};
    corrections_ = detail::upload_table(backend, scheme_->corrections);
}

Sheet Transformer::transform(const Sorted& sorted, const Layer& layer) {
    const auto step = [&](int nodes) { return static_cast<float>(1.0 / layer.spacing / nodes); };
    Sheet sheet{nullptr, layer.width, layer.height, step(layer.width), step(layer.height)};
    sheet.bins = workshop_.take_zeros<Complex<double>>(Workshop::sheet, sheet.size());
    for (std::size_t index = layer.first_level; index < layer.end_level; ++index) {
        if (scheme_) {
            add_through_grids(sorted, sorted.plan.levels[index], sheet);
        } else {
            add_directly(sorted, sorted.plan.levels[index], sheet);
        }
    }
    return sheet;
}

void Transformer::add_directly(const Sorted& sorted, const Level& level, const Sheet& sheet) {
    const double highest = TransformTable::cycles / std::max(level.lowest, 1.0F);
    const DirectSum terms{sheet,
                          reach_of(highest, sheet.step_x, sheet.width),
                          reach_of(highest, sheet.step_y, sheet.height),
                          level.width,
                          level.height,
                          {as<Piece>(pieces_)}};
    // Each part takes about a tenth of a second.
    const std::size_t part_terms = std::size_t{1} << (workshop_.backend().is_gpu() ? 37 : 27);
    const std::size_t each = std::max<std::size_t>(part_terms / sheet.size(), 32);
    const Splats splats = sorted.in_bins(level.first_bin, level.first_bin + 1);
    for (std::size_t first = 0; first < splats.count; first += each) {
        if (first != 0) {
            workshop_.queue()->wait();
        }
        workshop_.checkpoint();
        workshop_.engine().sum(splats.part(first, std::min(each, splats.count - first)), terms);
    }
}

void Transformer::add_through_grids(const Sorted& sorted, const Level& level, const Sheet& sheet) {
    int first = level.first_bin;
    int end = first + level.intervals;
    if (sorted.in_bins(first, end).count == 0) {
        return;
    }
    while (sorted.in_bins(first, first + 1).count == 0) {
        ++first;
    }
    while (sorted.in_bins(end - 1, end).count == 0) {
        --end;
    }
    Grids grids{nullptr, level.width, level.height, first, 0, scheme_->window};
    const auto each = static_cast<int>(std::max<std::size_t>(most_cells / grids.grid_cells(), 1));
    constexpr int spare = spline_terms - 1;
    for (; grids.first_bin < end + spare; grids.first_bin += each) {
        grids.count = std::min(each, end + spare - grids.first_bin);
        const Splats splats = sorted.in_bins(std::max(grids.first_bin - spare, first),
                                             std::min(grids.first_bin + grids.count, end));
        if (splats.count != 0) {
            workshop_.checkpoint();
            const std::size_t cells = static_cast<std::size_t>(grids.count) * grids.grid_cells();
            grids.cells = cpu_fft_ ? cpu_fft_->cells(cells)
                                   : workshop_.take_zeros<double>(Workshop::cells, cells);
            workshop_.engine().spread(splats, grids);
            combine(level, splats, grids, sheet);
        }
    }
}

std::pair<const Complex<float>*, int> Transformer::transform_grids(const Splats& splats,
                                                                   const Grids& grids,
                                                                   int columns) {
    const int rows = grids.count * grids.height;
    const auto cells_in = [&](int width) {
        return static_cast<std::size_t>(rows) * static_cast<std::size_t>(width);
    };
    const int pitch = cpu_fft_ ? GridFft::pitch_for(columns, grids) : grids.width / 2 + 1;
    auto* const bins = workshop_.take<Complex<float>>(Workshop::bins, cells_in(pitch));
    if (cpu_fft_) {
        cpu_fft_->run(splats, grids, pitch, reinterpret_cast<std::complex<float>*>(bins));
    } else {
        auto* const reals = workshop_.take<float>(Workshop::reals, cells_in(grids.width));
        workshop_.engine().for_each(rows, grids.width, Narrow{grids, reals});
        workshop_.transform(Direction::forward, grids.width, grids.height, grids.count, reals,
                            bins);
    }
    return {bins, pitch};
}

void Transformer::combine(const Level& level, const Splats& splats, const Grids& grids,
                          const Sheet& sheet) {
    const std::size_t kind = level.lowest == 0 ? 0 : 1;
    const Responses& responses = scheme_->responses.at(kind);
    const double highest = responses.highest * (kind == 0 ? 1 : first_octave / level.lowest);
    const int reach_x = std::min(reach_of(highest, sheet.step_x, sheet.width), grids.width / 2);
    const int reach_y = std::min(reach_of(highest, sheet.step_y, sheet.height), grids.height / 2);
    const auto [bins, pitch] = transform_grids(splats, grids, reach_x + 1);
    workshop_.engine().for_each(
        2 * reach_y + 1, reach_x + 1,
        Combine{sheet, grids, bins, pitch, reach_y,
                as<float>(responses_.at(kind)) + (grids.first_bin - level.first_bin),
                responses.grids(), responses.samples,
                static_cast<float>(responses.samples / highest), as<float>(corrections_)},
        grids.count);
}

}  // namespace twiddle::render
