// Threads share out the rows of tiles. A tile's splats reach into the next row but no further, so
// all the even rows can be done at once, and then all the odd ones.
#include "render/engine.hpp"

#include <algorithm>
#include <complex>
#include <numeric>

#include "core/cpu_backend.hpp"
#include "render/cpu/kernels.hpp"

namespace twiddle::render {
namespace {

class CpuRenderer final : public RenderEngine {
public:
    CpuRenderer(std::size_t particles, detail::ThreadPool& pool)
        : pool_(pool), keys_(particles), order_(particles) {}

    void for_each(int rows, int columns, const Step& step, int cost) override {
        const auto width = static_cast<std::size_t>(columns);
        const auto run = [&](const auto& shared) {
            const auto range = [&](std::size_t first, std::size_t last) {
                const auto body = shared;  // No store can change a copy.
                for (std::size_t start = first / width * width; start < last; start += width) {
                    const auto row = static_cast<int>(start / width);
                    const auto end = static_cast<int>(std::min(width, last - start));
                    for (auto column = static_cast<int>(std::max(first, start) - start);
                         column < end; ++column) {
                        body(row, column);
                    }
                }
            };
            const auto grain = static_cast<std::size_t>(std::max((1 << 15) / cost, 1));
            detail::for_ranges(&pool_, static_cast<std::size_t>(rows) * width, grain, range);
        };
        std::visit(run, step);
    }

    Splats sort(const Key* keys, const Splat* splats, int bins) override {
        const std::size_t count = keys_.span().size();
        std::vector<std::uint32_t> starts(static_cast<std::size_t>(bins) * Key::most_tiles + 2);
        for (std::size_t index = 0; index < count; ++index) {
            ++starts[line_of(keys[index]) + 1];
        }
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        for (std::size_t index = 0; index < count; ++index) {
            const std::uint32_t place = starts[line_of(keys[index])]++;
            keys_.data()[place] = keys[index];
            order_.data()[place] = static_cast<std::uint32_t>(index);
        }
        return {keys_.data(), order_.data(), splats, count};
    }

    void spread(const Splats& splats, const Grids& grids) override {
        by_rows(splats, [&](Key key, const Splat& splat) { spread_splat(key, splat, grids); });
    }

    void deposit(const Splats& splats, int /*bin*/, const MassTable& masses,
                 const Canvas& canvas) override {
        by_rows(splats,
                [&](Key key, const Splat& splat) { deposit_splat(key, splat, masses, canvas); });
    }

    void sum(const Splats& splats, const DirectSum& terms) override {
        constexpr std::size_t batch = 128;
        const auto columns = static_cast<std::size_t>(terms.reach_x) + 1;
        std::vector<std::complex<float>> phases(batch * columns);
        for (std::size_t first = 0; first < splats.count; first += batch) {
            const Splats part = splats.part(first, std::min(batch, splats.count - first));
            for (std::size_t index = 0; index < part.count; ++index) {
                const Splat& splat = part.all[part.order[index]];
                const std::complex<double> turn = phase(terms.turns_x(part.keys[index], splat));
                std::complex<double> next = splat.mass;
                for (std::size_t kx = 0; kx < columns; ++kx, next *= turn) {
                    phases[index * columns + kx] = next;
                }
            }
            pool_.for_each(static_cast<std::size_t>(terms.reach_y) + 1,
                           [&](std::size_t ky, unsigned) {
                               sum_row(part, terms, phases, static_cast<int>(ky));
                           });
        }
    }

private:
    static std::uint32_t line_of(Key key) { return key.word >> Key::tile_bits; }
    static std::complex<double> phase(double turns) {
        return std::polar(1.0, 2 * std::numbers::pi * turns);
    }

    static void sum_row(const Splats& splats, const DirectSum& terms,
                        std::span<const std::complex<float>> phases, int ky) {
        const auto columns = static_cast<std::size_t>(terms.reach_x) + 1;
        std::vector<Products<double>> sums(columns);
        std::vector<float> steps(columns);
        for (std::size_t kx = 0; kx < columns; ++kx) {
            steps[kx] =
                terms.sheet.frequency(ky, static_cast<int>(kx)) * TransformTable::steps_per_cycle;
        }
        for (std::size_t index = 0; index < splats.count; ++index) {
            const Splat& splat = splats.all[splats.order[index]];
            const std::complex<double> y = phase(ky * terms.turns_y(splats.keys[index], splat));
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
            for (std::size_t kx = 0; kx < columns && terms.sheet.has_row(sign * ky); ++kx) {
                Complex<double>& total = terms.sheet.at(sign * ky, static_cast<int>(kx));
                total = {total.re + sums[kx].bin(sign).re, total.im + sums[kx].bin(sign).im};
            }
        }
    }

    template <class Add>
    void by_rows(const Splats& splats, const Add& add) {
        const std::span keys{splats.keys, splats.count};
        std::vector<std::vector<Splats>> rows;
        for (std::size_t first = 0; first < keys.size();) {
            const auto rest = keys.subspan(first);
            const auto count = static_cast<std::size_t>(
                std::ranges::upper_bound(rest, line_of(rest[0]), {}, line_of) - rest.begin());
            const auto row = static_cast<std::size_t>(rest[0].tile_y());
            rows.resize(std::max(rows.size(), row + 1));
            rows[row].push_back(splats.part(first, count));
            first += count;
        }
        for (std::size_t odd = 0; odd < 2; ++odd) {
            pool_.for_each((rows.size() + 1 - odd) / 2, [&](std::size_t half, unsigned) {
                for (const Splats& run : rows[2 * half + odd]) {
                    for (std::size_t index = 0; index < run.count; ++index) {
                        __builtin_prefetch(run.all + run.order[std::min(index + 8, run.count - 1)]);
                        add(run.keys[index], run.all[run.order[index]]);
                    }
                }
            });
        }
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
