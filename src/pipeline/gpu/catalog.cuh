// Compiles kernels for a product's catalogue.
#pragma once

#include <type_traits>

#include "core/gpu/elementwise.cuh"
#include "pipeline/gpu/catalog.hpp"
#include "pipeline/gpu/tile.cuh"
#include "twiddle/detail/stages/list_kernel.cuh"

namespace twiddle::pipeline {

/// A build for several architectures carries only the default frame size, and NVRTC makes the rest.
#ifdef TWIDDLE_FEW_KERNELS
constexpr bool is_compiled_ahead(int size) {
    return size == 1024;
}
#else
constexpr bool is_compiled_ahead(int /*size*/) {
    return true;
}
#endif

/// Adds a fused kernel for each power of two from Lowest to Highest, within 64 to 16384.
template <int Lowest, int Highest, class... Stages>
void add_fused(Catalog& catalog) {
    if constexpr (is_compiled_ahead(Lowest)) {
        constexpr int complex_size = stages::wants_pairs<Stages...> ? Lowest / 2 : Lowest;
        constexpr int threads = detail::RowLayout<complex_size>::team_threads;
        constexpr stages::KernelTraits traits = stages::traits_of<Lowest, threads, Stages...>();
        const auto* const function =
            reinterpret_cast<const void*>(stages::list_kernel<Lowest, threads, Stages...>);
        catalog.fused.push_back({describe_kernel(function, traits), Lowest, 1,
                                 names_of<typename stages::Listed<Stages>::Type...>(), traits});
    }
    if constexpr (Lowest < Highest) {
        add_fused<2 * Lowest, Highest, Stages...>(catalog);
    }
}

template <class Body>
struct EachInRow {
    Body body;
    unsigned tasks;

    __device__ void operator()(std::size_t element) const {
        const auto index = static_cast<unsigned>(element);
        body(index / tasks, static_cast<int>(index % tasks));
    }
};

/// Queues `body(row, task)` for so many tasks in each of so many rows.
template <class Body>
void for_each_in_rows(gpu::StreamQueue& queue, const char* operation, unsigned rows, int tasks,
                      const Body& body) {
    gpu::for_each_index(queue, operation, std::size_t{rows} * tasks,
                        EachInRow<Body>{body, static_cast<unsigned>(tasks)});
}

/// A source or a sink in the staged executor. The general form has a thread for each value. A
/// stage that shares out its work in another way has a form of its own.
template <class Stage>
struct Staged {
    Stage stage;
    Tile tile;

    [[nodiscard]] unsigned rows() const { return tile.rows; }
    [[nodiscard]] int tasks() const { return tile.length; }

    __device__ void operator()(unsigned row, int index) const {
        if constexpr (requires { &Stage::load; }) {
            tile.write(row, index, stage.load(tile.frame(row), index));
        } else if (tile.has(row)) {
            stage.store(tile.frame(row), index, tile.read(row, index));
        }
    }
};

template <class Stage>
void launch_staged(gpu::StreamQueue& queue, const void* stage, const Tile& tile) {
    const Staged<Stage> form{*static_cast<const Stage*>(stage), tile};
    for_each_in_rows(queue, "a pipeline's source or sink", form.rows(), form.tasks(), form);
}

template <class... Stages>
void add_staged(Catalog& catalog) {
    (catalog.staged.push_back({typeid(Stages), launch_staged<Stages>}), ...);
}

}  // namespace twiddle::pipeline
