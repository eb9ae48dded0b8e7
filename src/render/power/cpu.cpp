// Threads share out runs of the sorted particles. A run is summed on a patch that stays in the
// cache, and the patch is then added to the grid, one locked plane at a time.
#include <algorithm>
#include <cstring>
#include <mutex>

#include "core/cpu_backend.hpp"
#include "core/scratch.hpp"
#include "render/cpu/counting_sort.hpp"
#include "render/cpu/run_steps.hpp"
#include "render/power/engine.hpp"

namespace twiddle::render {
namespace {

class MeshPatch {
public:
    /// Sums of so many floats are good to 2e-5, even if all the particles are in one place.
    static constexpr std::size_t most_particles = 1024;

    explicit MeshPatch(const Mesh& mesh)
        : mesh_(mesh), side_(mesh.tile_side + mesh.window.cells - 1) {}

    /// The particles are of one tile.
    TWIDDLE_ALSO_FOR_AVX2 void add(const KeyedParticles& run) {
        switch (mesh_.window.cells) {
            case 5: add_each<5>(run); break;
            case 6: add_each<6>(run); break;
            default: add_each<max_window>(run);
        }
    }

    /// Moves the sums onto a tile of the grid.
    TWIDDLE_ALSO_FOR_AVX2 void flush(std::uint32_t tile, float* cells,
                                     std::span<std::mutex> planes) {
        const int left = mesh_.corner_of(tile, 0);
        const int bottom = mesh_.corner_of(tile, 1);
        const int front = mesh_.corner_of(tile, 2);
        const int unwrapped = std::min(side_, mesh_.cells[0] - left);
        for (int z = 0; z < side_; ++z) {
            const std::scoped_lock lock{
                planes[static_cast<std::size_t>(mesh_.wrapped(front + z, 2))]};
            for (int y = 0; y < side_; ++y) {
                float* __restrict const row =
                    cells + mesh_.row_index(bottom + y, front + z) * mesh_.cells[0];
                const float* __restrict const sums = sums_[z][y];
                const float* const next =
                    cells + mesh_.row_index(bottom + y, front + z + 1) * mesh_.cells[0] + left;
                __builtin_prefetch(next);
                __builtin_prefetch(next + unwrapped - 1);
                for (int x = 0; x < unwrapped; ++x) {
                    row[left + x] += sums[x];
                }
                for (int x = unwrapped; x < side_; ++x) {
                    row[x - unwrapped] += sums[x];
                }
            }
            std::memset(sums_[z], 0, sizeof(sums_[z]));
        }
    }

private:
    using Row = float __attribute__((vector_size(max_window * sizeof(float))));

    /// The windows of a few particles along one axis, which are worked out side by side.
    template <int Window>
    struct Stencils {
        static constexpr std::size_t count = 32;

        /// Divides each particle's `scale` by the sum of its weights.
        Stencils(const Mesh& mesh, const std::uint64_t* keys, int axis, float* __restrict scale) {
            const SpreadWindow window{Window, mesh.window.sharpness};
            float starts[count];
            for (std::size_t index = 0; index < count; ++index) {
                const float position = mesh.position_of(keys[index], axis);
                first[index] = static_cast<int>(position);
                starts[index] = static_cast<float>(first[index]) - position;
            }
            float sums[count]{};
            for (int cell = 0; cell < Window; ++cell) {
                for (std::size_t index = 0; index < count; ++index) {
                    weights[cell][index] = window.at(
                        (starts[index] + static_cast<float>(cell + 1)) * (2.0F / Window) - 1);
                    sums[index] += weights[cell][index];
                }
            }
            for (std::size_t index = 0; index < count; ++index) {
                scale[index] /= sums[index];
            }
        }

        int first[count];
        float weights[Window][count];
    };

    template <int Window>
    void add_each(const KeyedParticles& run) {
        constexpr std::size_t each = Stencils<Window>::count;
        for (std::size_t start = 0; start < run.count; start += each) {
            const std::size_t count = std::min(each, run.count - start);
            std::uint64_t keys[each]{};
            float scales[each];
            std::ranges::fill(scales, 1);
            std::copy_n(run.keys + start, count, keys);
            if (run.weights != nullptr) {
                std::copy_n(run.weights + start, count, scales);
            }
            const Stencils<Window> x{mesh_, keys, 0, scales};
            const Stencils<Window> y{mesh_, keys, 1, scales};
            const Stencils<Window> z{mesh_, keys, 2, scales};
            Row along[each]{};
            for (std::size_t index = 0; index < count; ++index) {
                for (int cell = 0; cell < Window; ++cell) {
                    along[index][cell] = x.weights[cell][index];
                }
            }
            for (std::size_t index = 0; index < count; ++index) {
                Row rows[Window];
                for (int row = 0; row < Window; ++row) {
                    rows[row] = along[index] * (scales[index] * y.weights[row][index]);
                }
                for (int plane = 0; plane < Window; ++plane) {
                    const float deep = z.weights[plane][index];
                    float* cells = sums_[z.first[index] + plane][y.first[index]] + x.first[index];
                    for (int row = 0; row < Window; ++row, cells += pitch) {
                        Row sum;
                        std::memcpy(&sum, cells, sizeof(sum));
                        sum += deep * rows[row];
                        std::memcpy(cells, &sum, sizeof(sum));
                    }
                }
            }
        }
    }

    static constexpr int most_side = 20;
    static constexpr int pitch = 24;  // so that a whole Row may follow any tile's last cell

    const Mesh& mesh_;
    int side_;
    float sums_[most_side][most_side][pitch]{};
};

class CpuMeshEngine final : public MeshEngine {
public:
    CpuMeshEngine(const Mesh& mesh, detail::Backend& backend, detail::Queue& queue)
        : mesh_(mesh),
          pool_(detail::pool_of(backend)),
          keys_(backend, queue),
          weights_(backend, queue),
          planes_(static_cast<std::size_t>(mesh.cells[2])) {}

    void for_each(int rows, int columns, const MeshStep& step, int cost) override {
        run_steps(pool_, rows, columns, step, cost);
    }

    void clear(float* cells) override {
        detail::for_ranges(&pool_, mesh_.cell_count(), 1 << 18,
                           [&](std::size_t first, std::size_t last) {
                               std::fill(cells + first, cells + last, 0);
                           });
    }

    void spread(const KeyedParticles& particles, float* cells) override {
        const KeyedParticles sorted = sort(particles);
        // Tasks are long enough that few tiles are cut in two.
        constexpr std::size_t task_particles = 16 * MeshPatch::most_particles;
        detail::for_ranges(
            &pool_, sorted.count, task_particles, [&](std::size_t first, std::size_t last) {
                MeshPatch patch{mesh_};
                while (first < last) {
                    const std::uint32_t tile = mesh_.tile_of(sorted.keys[first]);
                    const std::span rest{sorted.keys + first,
                                         std::min(last - first, MeshPatch::most_particles)};
                    const auto end = std::ranges::partition_point(
                        rest, [&](std::uint64_t key) { return mesh_.tile_of(key) == tile; });
                    const auto count = static_cast<std::size_t>(end - rest.begin());
                    patch.add({rest.data(),
                               sorted.weights != nullptr ? sorted.weights + first : nullptr,
                               count});
                    patch.flush(tile, cells, planes_);
                    first += count;
                }
            });
    }

private:
    KeyedParticles sort(const KeyedParticles& particles) {
        const bool has_weights = particles.weights != nullptr;
        const KeyedParticles sorted{
            keys_.room_for<std::uint64_t>(particles.count),
            has_weights ? weights_.room_for<float>(particles.count) : nullptr, particles.count};
        counting_sort(
            pool_, particles.count, static_cast<std::size_t>(mesh_.tile_count()),
            [&](std::size_t index) { return mesh_.tile_of(particles.keys[index]); },
            [&](std::size_t index, std::uint32_t place) {
                sorted.keys[place] = particles.keys[index];
                if (has_weights) {
                    sorted.weights[place] = particles.weights[index];
                }
            });
        return sorted;
    }

    Mesh mesh_;
    detail::ThreadPool& pool_;
    detail::Scratch keys_;
    detail::Scratch weights_;
    std::vector<std::mutex> planes_;
};

}  // namespace

std::unique_ptr<MeshEngine> make_cpu_mesh_engine(const Mesh& mesh, detail::Backend& backend,
                                                 detail::Queue& queue) {
    return std::make_unique<CpuMeshEngine>(mesh, backend, queue);
}

}  // namespace twiddle::render
