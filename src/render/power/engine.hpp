// The part of a power spectrum that differs between devices.
#pragma once

#include <memory>

#include "core/backend.hpp"
#include "render/power/steps.hpp"

namespace twiddle::render {

struct KeyedParticles {
    std::uint64_t* keys;
    float* weights;  ///< null if all are 1
    std::size_t count;
};

/// All pointers are to the device's memory, and all work goes on one queue.
class MeshEngine {
public:
    virtual ~MeshEngine() = default;

    /// Runs a step for each row and column. `cost` is its work for one, in multiply-adds.
    virtual void for_each(int rows, int columns, const MeshStep& step, int cost = 1) = 0;
    virtual void clear(float* cells) = 0;
    /// Adds at least one particle to the cells, which are [z][y][x]. It may overwrite the keys and
    /// the weights.
    virtual void spread(const KeyedParticles& particles, float* cells) = 0;
};

std::unique_ptr<MeshEngine> make_cpu_mesh_engine(const Mesh& mesh, detail::Backend& backend,
                                                 detail::Queue& queue);
std::unique_ptr<MeshEngine> make_gpu_mesh_engine(const Mesh& mesh, detail::Backend& backend,
                                                 detail::Queue& queue);

}  // namespace twiddle::render
