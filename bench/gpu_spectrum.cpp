// The GPU's spectrum against the chain: at single sizes, and over the grid.
#include <algorithm>
#include <cmath>

#include "core/cpu_backend.hpp"
#include "gpu_chain.hpp"

namespace twiddle::bench {
namespace {

void grid(Suite& suite, const Card& card) {
    constexpr std::size_t least_frames = 16;
    const std::string worst = "gpu/spectrum/worst";
    const std::string typical = "gpu/spectrum/typical";
    const auto name_of = [](const GridCell& cell) { return "gpu/spectrum/grid/" + cell.name(); };
    std::vector<GridCell> cells = spectrum_grid();
    std::erase_if(cells, [&](const GridCell& cell) {
        return (cell.size + (least_frames - 1) * cell.hop()) * cell.channels > gpu_samples ||
               !(suite.wants(worst) || suite.wants(typical) || suite.wants(name_of(cell)));
    });

    // Some two hundred kernels are compiled, on all the cores.
    detail::ThreadPool pool{detail::available_cores()};
    pool.for_each(cells.size(), [&](std::size_t index, unsigned /*thread*/) {
        const GridCell& cell = cells[index];
        const Spectrum compiled{card.device(),
                                {.format = cell.format,
                                 .fft_size = cell.size,
                                 .corrections = cell.corrections(),
                                 .channels = cell.channels}};
    });

    Lowest lowest;
    GeometricMean mean;
    for (const GridCell& cell : cells) {
        const Result result = race_chain(card, cell, TraceSet::all, gpu_samples, 5);
        suite.record(name_of(cell), mean.offer(lowest.offer(result, cell.name())));
    }
    if (suite.wants(worst) || suite.wants(typical)) {
        suite.record(worst, lowest.result());
        suite.record(typical, mean.result());
    }
}

}  // namespace

void gpu_spectrum(Suite& suite) {
    const Card card;
    const auto add = [&](const std::string& name, std::size_t size, TraceSet traces,
                         std::size_t samples = gpu_samples) {
        suite.add("gpu/spectrum/" + name,
                  [&] { return race_chain(card, {Format::ci16, size}, traces, samples); });
    };
    for (const std::size_t size : {400U, 1000U, 1200U, 1536U, 10000U, 44100U, 100000U}) {
        add("max/" + std::to_string(size), size, TraceSet::max);
    }
    for (std::size_t size = 16; size <= std::size_t{1} << 22; size *= 2) {
        add("max/" + std::to_string(size), size, TraceSet::max);
    }
    add("max/4096x1024", 1024, TraceSet::max, std::size_t{4096} * 1024);
    add("traces/1024", 1024, TraceSet::all);
    add("staged/10007", 10007, TraceSet::all);
    grid(suite, card);
}

}  // namespace twiddle::bench
