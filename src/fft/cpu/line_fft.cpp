#include "fft/cpu/line_fft.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <type_traits>

namespace twiddle::cpu {
namespace {

using detail::divide_up;
using detail::RowLayout;

constexpr std::size_t most_lines = 64;
/// Shorter lines are transformed a whole tile in one call, and so are packed.
constexpr std::size_t long_line = 128;

/// The elements from one row of a tile to the next. The gap keeps rows of a power of two from
/// sharing the same few sets of the cache.
constexpr std::size_t tile_pitch(std::size_t points) {
    return points < long_line ? points : points + 16;
}

/// Calls `copy(offset in the array, index in the tile)` for each point of some lines, in the
/// array's own order.
template <class Copy>
void for_each_point(const RowLayout& layout, std::size_t first, std::size_t count,
                    const Copy& copy) {
    const std::size_t points = layout.points.size;
    const std::size_t pitch = tile_pitch(points);
    const std::ptrdiff_t stride = layout.points.strides[0];
    std::array<std::ptrdiff_t, most_lines> starts{};
    for (std::size_t line = 0; line < count; ++line) {
        starts[line] = layout.rows.offset(first + line);
    }
    const auto visit = [&](std::size_t line, std::size_t point) {
        copy(starts[line] + static_cast<std::ptrdiff_t>(point) * stride, line * pitch + point);
    };
    if (count > 1 && std::abs(layout.rows.strides[0]) < std::abs(stride)) {
        for (std::size_t point = 0; point < points; ++point) {
            for (std::size_t line = 0; line < count; ++line) {
                visit(line, point);
            }
        }
        return;
    }
    for (std::size_t line = 0; line < count; ++line) {
        for (std::size_t point = 0; point < points; ++point) {
            visit(line, point);
        }
    }
}

}  // namespace

template <class Real>
LineFft<Real>::LineFft(std::size_t length, bool is_real, ThreadPool& pool)
    : length_(length), pool_(pool) {
    constexpr std::size_t tile_budget = 32 * detail::mebibyte;
    constexpr std::size_t memory_budget = 256 * detail::mebibyte;
    const std::size_t wanted = length < long_line ? most_lines : 16;
    tile_lines_ = std::clamp<std::size_t>(tile_budget / (length * sizeof(Value)), 1, wanted);
    tile_size_ = aligned_size<Real>(2 * tile_lines_ * tile_pitch(length));
    if (is_real) {
        real_ = std::make_unique<RealRowsFft<Real>>(length);
    } else {
        complex_ = make_complex_fft<Real>(length);
        if (length > 1 && is_smooth(length) && tile_lines_ >= kernels_.lanes) {
            columns_.emplace(length, kernels_);
        }
    }
    const std::size_t bytes =
        (2 * tile_size_ + (real_ ? real_->work_size() : complex_->work_size())) * sizeof(Real);
    work_areas_.resize(std::clamp<std::size_t>(memory_budget / bytes, 1, pool.size()));
    for (detail::Memory& area : work_areas_) {
        area = detail::allocate_host(bytes);
    }
}

template <class Real>
void LineFft<Real>::run(const Pass& pass) {
    constexpr std::size_t points_per_task = std::size_t{1} << 16;
    const std::size_t lines = pass.layout.in.rows.size;
    const std::size_t tile = fills_lanes(pass.layout) ? kernels_.lanes : tile_lines_;
    const std::size_t task = tile * divide_up(points_per_task, tile * length_);
    const std::size_t workers = std::min(work_areas_.size(), divide_up(lines, task));
    std::atomic<std::size_t> next = 0;
    const auto take_tasks = [&](std::size_t worker, unsigned /*thread*/) {
        for (auto start = next.fetch_add(task); start < lines; start = next.fetch_add(task)) {
            for (std::size_t first = start; first < std::min(start + task, lines); first += tile) {
                transform_tile(pass, first, std::min(tile, lines - first),
                               detail::as<Real>(work_areas_[worker]),
                               workers == 1 ? &pool_ : nullptr);
            }
        }
    };
    if (workers == 1) {
        take_tasks(0, 0);
    } else {
        pool_.for_each(workers, take_tasks);
    }
}

template <class Real>
bool LineFft<Real>::fills_lanes(const detail::BatchLayout& layout) const {
    const auto is_side_by_side = [&](const RowLayout& side) {
        return side.rows.strides[0] == 1 && side.rows.extents[0] >= kernels_.lanes &&
               side.points.strides[0] > 0;
    };
    return columns_ && is_side_by_side(layout.in) && is_side_by_side(layout.out);
}

template <class Real>
void LineFft<Real>::transform_tile(const Pass& pass, std::size_t first, std::size_t count,
                                   Real* work, ThreadPool* within) const {
    const auto& [in, out] = pass.layout;
    const Real sign = pass.direction == Direction::forward ? 1 : -1;
    const Gain<Real> before{1, sign};
    const Gain<Real> after{pass.scale, sign * pass.scale};
    Real* const fft_work = work + 2 * tile_size_;
    const auto is_one_run = [&](const RowLayout& side) {
        return first % side.rows.extents[0] + kernels_.lanes <= side.rows.extents[0];
    };
    if (fills_lanes(pass.layout) && is_one_run(in) && is_one_run(out)) {
        const Value* const source = reinterpret_cast<const Value*>(pass.in) + in.rows.offset(first);
        Value* const sink = reinterpret_cast<Value*>(pass.out) + out.rows.offset(first);
        columns_->transform(kernels_.gather, ArraySource<Real>{source, before},
                            static_cast<std::size_t>(in.points.strides[0]), work, within);
        kernels_.scatter(work, length_, {sink, after},
                         static_cast<std::size_t>(out.points.strides[0]));
    } else if (complex_) {
        through_rows<Value, Value>(
            pass, first, count, work, [&](const Value* source, Value* sink, std::size_t rows) {
                complex_->transform({source, before}, {sink, after}, rows, fft_work, within);
            });
    } else if (pass.direction == Direction::forward) {
        through_rows<Real, Value>(
            pass, first, count, work, [&](const Real* samples, Value* bins, std::size_t rows) {
                real_->forward(samples, bins, {rows, length_, pass.scale, fft_work, within});
            });
    } else {
        through_rows<Value, Real>(
            pass, first, count, work, [&](const Value* bins, Real* samples, std::size_t rows) {
                real_->inverse(bins, samples, {rows, length_, pass.scale, fft_work, within});
            });
    }
}

/// Calls `transform(source, sink, rows)` on contiguous rows. A side whose lines are such rows
/// already is not copied.
template <class Real>
template <class In, class Out, class Transform>
void LineFft<Real>::through_rows(const Pass& pass, std::size_t first, std::size_t count, Real* work,
                                 const Transform& transform) const {
    constexpr bool is_complex = std::is_same_v<In, Out>;
    const auto& [in, out] = pass.layout;
    const auto* const source = reinterpret_cast<const In*>(pass.in);
    auto* const sink = reinterpret_cast<Out*>(pass.out);
    auto* const in_tile = reinterpret_cast<In*>(work);
    auto* const out_tile = reinterpret_cast<Out*>(is_complex ? work : work + tile_size_);
    const std::size_t rows = length_ < long_line ? count : 1;
    const auto needs_copy = [&](const RowLayout& side) {
        return rows == 1 ? !side.points.has_step(1) : !side.is_packed();
    };
    const bool gathers = needs_copy(in);
    const bool scatters = needs_copy(out);
    if (gathers) {
        for_each_point(in, first, count, [&](std::ptrdiff_t offset, std::size_t index) {
            in_tile[index] = source[offset];
        });
    }
    for (std::size_t line = 0; line < count; line += rows) {
        transform(gathers ? in_tile + line * tile_pitch(in.points.size)
                          : source + in.rows.offset(first + line),
                  scatters ? out_tile + line * tile_pitch(out.points.size)
                           : sink + out.rows.offset(first + line),
                  rows);
    }
    if (scatters) {
        for_each_point(out, first, count, [&](std::ptrdiff_t offset, std::size_t index) {
            sink[offset] = out_tile[index];
        });
    }
}

template class LineFft<float>;
template class LineFft<double>;

}  // namespace twiddle::cpu
