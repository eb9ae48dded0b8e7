#pragma once

#include <algorithm>
#include <variant>

#include "core/clones.hpp"
#include "core/thread_pool.hpp"

namespace twiddle::render {

/// Runs a step on a range of cells, in order. It is a copy, which no store can change.
template <class Body>
TWIDDLE_ALSO_FOR_AVX2 void run_step(const Body body, std::size_t width, std::size_t first,
                                    std::size_t last) {
    for (std::size_t start = first / width * width; start < last; start += width) {
        const auto row = static_cast<int>(start / width);
        const auto end = static_cast<int>(std::min(width, last - start));
        for (auto column = static_cast<int>(std::max(first, start) - start); column < end;
             ++column) {
            body(row, column);
        }
    }
}

/// Runs a step for each row and column. `cost` is its work for one, in multiply-adds.
template <class... Bodies>
void run_steps(detail::ThreadPool& pool, int rows, int columns, const std::variant<Bodies...>& step,
               int cost) {
    const auto width = static_cast<std::size_t>(columns);
    const auto grain = static_cast<std::size_t>(std::max((1 << 14) / cost, 1));
    detail::for_ranges(&pool, static_cast<std::size_t>(rows) * width, grain,
                       [&](std::size_t first, std::size_t last) {
                           std::visit([&](const auto& body) { run_step(body, width, first, last); },
                                      step);
                       });
}

}  // namespace twiddle::render
