// Threads share out the rows of tiles. A tile's splats reach into the next row but no further, so
// all the even rows can be done at once, and then all the odd ones.
#include "render/engine.hpp"

#include <algorithm>
#include <complex>

#include "core/cpu_backend.hpp"
#include "core/sizes.hpp"
#include "render/cpu/counting_sort.hpp"
#include "render/cpu/kernels.hpp"
#include "render/cpu/run_steps.hpp"
#include "render/cpu/weighted.hpp"

namespace twiddle::render {
namespace {

/// The runs of splats that have one bin and one row of tiles.
std::vector<Splats> split_into_lines(const Splats& splats) {
    std::vector<Splats> lines;
    for (std::size_t first = 0; first < splats.count; first += lines.back().count) {
        const std::span rest{splats.keys + first, splats.count - first};
        const auto end = std::ranges::upper_bound(rest, rest[0].line(), {}, &Key::line);
        lines.push_back(splats.part(first, static_cast<std::size_t>(end - rest.begin())));
    }
    return lines;
}

template <class Add>
void for_each_splat(const Splats& run, const Add& add) {
    for (std::size_t index = 0; index < run.count; ++index) {
        __builtin_prefetch(run.all + run.order[std::min(index + 8, run.count - 1)]);
        add(run.keys[index], run.all[run.order[index]]);
    }
}

class CpuRenderer final : public RenderEngine {
public:
    CpuRenderer(std::size_t particles, detail::ThreadPool& pool)
        : pool_(pool), keys_(particles), order_(particles) {}

    void for_each(int rows, int columns, const Step& step, int cost) override {
        run_steps(pool_, rows, columns, step, cost);
    }

    Splats sort(const Key* keys, const Splat* splats, int bins) override {
        const std::size_t count = keys_.span().size();
        counting_sort(
            pool_, count, static_cast<std::size_t>(bins) * Key::most_tiles + 1,
            [&](std::size_t index) { return keys[index].line(); },
            [&](std::size_t index, std::uint32_t place) {
                keys_.data()[place] = keys[index];
                order_.data()[place] = static_cast<std::uint32_t>(index);
            });
        return {keys_.data(), order_.data(), splats, count};
    }

    void spread(const Splats& splats, const Grids& grids) override {
        by_rows(split_into_lines(splats),
                [&](Key key, const Splat& splat) { spread_splat(key, splat, grids); });
    }

    void deposit(const Splats& splats, int /*bin*/, const MassTable& masses,
                 const Canvas& canvas) override {
        // A cusp puts many of the splats in one row. What is more than a thread's share of them
        // goes onto strips of its own, which are then added to the canvas.
        const std::size_t most = std::max<std::size_t>(splats.count / pool_.size() / 2, 4096);
        std::vector<Splats> lines = split_into_lines(splats);
        std::vector<Splats> extras;
        for (Splats& line : lines) {
            const std::size_t each =
                detail::divide_up(line.count, detail::divide_up(line.count, most));
            for (; line.count > each; line.count -= each) {
                extras.push_back(line.part(line.count - each, each));
            }
        }
        by_rows(lines,
                [&](Key key, const Splat& splat) { deposit_splat(key, splat, masses, canvas); });
        deposit_on_strips(extras, masses, canvas);
    }

    void sum(const Splats& splats, const DirectSum& terms) override {
        constexpr std::size_t batch = 128;
        const auto columns = static_cast<std::size_t>(terms.max_kx) + 1;
        std::vector<std::complex<float>> phases(batch * columns);
        for (std::size_t first = 0; first < splats.count; first += batch) {
            const Splats part = splats.part(first, std::min(batch, splats.count - first));
            for (std::size_t index = 0; index < part.count; ++index) {
                const Splat& splat = part.all[part.order[index]];
                const std::complex<double> phase_step =
                    phase(terms.cycles_x(part.keys[index], splat));
                std::complex<double> next = splat.mass;
                for (std::size_t kx = 0; kx < columns; ++kx, next *= phase_step) {
                    phases[index * columns + kx] = next;
                }
            }
            pool_.for_each(static_cast<std::size_t>(terms.max_ky) + 1,
                           [&](std::size_t ky, unsigned) {
                               sum_row(part, terms, phases, static_cast<int>(ky));
                           });
        }
    }

    void add_weighted(const WeightedSplat& splat) override { splat_in_bands(splat, pool_); }

private:
    static std::complex<double> phase(double cycles) {
        return std::polar(1.0, 2 * std::numbers::pi * cycles);
    }

    static void sum_row(const Splats& splats, const DirectSum& terms,
                        std::span<const std::complex<float>> phases, int ky) {
        const auto columns = static_cast<std::size_t>(terms.max_kx) + 1;
        std::vector<TrigSums<double>> sums(columns);
        std::vector<float> steps(columns);
        for (std::size_t kx = 0; kx < columns; ++kx) {
            steps[kx] = terms.spectrum.frequency(ky, static_cast<int>(kx)) *
                        TransformTable::steps_per_cycle;
        }
        for (std::size_t index = 0; index < splats.count; ++index) {
            const Splat& splat = splats.all[splats.order[index]];
            const std::complex<double> y = phase(ky * terms.cycles_y(splats.keys[index], splat));
            for (std::size_t kx = 0; kx < columns; ++kx) {
                const std::complex<double> x =
                    phases[index * columns + kx] * terms.transform(steps[kx] * splat.size);
                sums[kx].cos_cos += x.real() * y.real();
                sums[kx].sin_sin += x.imag() * y.imag();
                sums[kx].sin_cos += x.imag() * y.real();
                sums[kx].cos_sin += x.real() * y.imag();
            }
        }
        for (int sign = ky == 0 ? 1 : -1; sign <= 1; sign += 2) {
            for (std::size_t kx = 0; kx < columns && terms.spectrum.has_row(sign * ky); ++kx) {
                Complex<double>& total = terms.spectrum.at(sign * ky, static_cast<int>(kx));
                total = {total.re + sums[kx].bin(sign).re, total.im + sums[kx].bin(sign).im};
            }
        }
    }

    template <class Add>
    void by_rows(const std::vector<Splats>& lines, const Add& add) {
        std::vector<std::vector<Splats>> rows;
        for (const Splats& line : lines) {
            const auto row = static_cast<std::size_t>(line.keys->tile_y());
            rows.resize(std::max(rows.size(), row + 1));
            rows[row].push_back(line);
        }
        for (std::size_t odd = 0; odd < 2; ++odd) {
            pool_.for_each((rows.size() + 1 - odd) / 2, [&](std::size_t half, unsigned) {
                for (const Splats& line : rows[2 * half + odd]) {
                    for_each_splat(line, add);
                }
            });
        }
    }

    /// A strip is the top of a canvas, as far down as its first row of tiles reaches.
    void deposit_on_strips(const std::vector<Splats>& runs, const MassTable& masses,
                           const Canvas& canvas) {
        constexpr std::size_t rows = Canvas::margin + Canvas::tile;
        const auto pitch = static_cast<std::size_t>(canvas.pitch());
        std::vector<std::vector<double>> strips(runs.size());
        pool_.for_each(runs.size(), [&](std::size_t index, unsigned) {
            strips[index].resize(rows * pitch);
            const Canvas strip{strips[index].data(), canvas.width, canvas.height};
            for_each_splat(runs[index], [&](Key key, const Splat& splat) {
                deposit_splat(Key::of(0, 0, key.tile_x()), splat, masses, strip);
            });
        });
        // Rows that are a tile apart are one thread's, since they meet on the canvas.
        pool_.for_each(runs.empty() ? 0 : Canvas::tile, [&](std::size_t first_row, unsigned) {
            for (std::size_t index = 0; index < runs.size(); ++index) {
                double* const top =
                    canvas.sums + runs[index].keys->tile_y() * Canvas::tile * canvas.pitch();
                for (std::size_t row = first_row; row < rows; row += Canvas::tile) {
                    double* const sums = top + row * pitch;
                    std::transform(sums, sums + pitch, &strips[index][row * pitch], sums,
                                   std::plus{});
                }
            }
        });
    }

    detail::ThreadPool& pool_;
    detail::HostArray<Key> keys_;
    detail::HostArray<std::uint32_t> order_;
};

}  // namespace

std::unique_ptr<RenderEngine> make_cpu_renderer(std::size_t particles, detail::Backend& backend) {
    return std::make_unique<CpuRenderer>(particles, detail::pool_of(backend));
}

}  // namespace twiddle::render
