// The GPU kernels that are compiled ahead for a product, as the executors see them. A product
// fills its catalogue with the templates of catalog.cuh.
#pragma once

#include <cstddef>
#include <memory>
#include <typeindex>
#include <vector>

#include "core/gpu/kernel.hpp"
#include "fft/gpu/two_phase_kernel.hpp"
#include "pipeline/runner.hpp"

namespace twiddle::pipeline {

/// A kernel whose parameters are a stages::Launch, and then each of its stages.
struct FusedKernel {
    gpu::Kernel kernel;
    std::size_t size;
    std::size_t height;
    Forms stages;
    stages::KernelTraits traits{};
};

inline gpu::Kernel describe_kernel(const void* function, const stages::KernelTraits& traits) {
    return {function, traits.teams * traits.team_threads, traits.teams,
            static_cast<std::size_t>(traits.shared_bytes)};
}

struct Tile;

/// A kernel that fills a tile from a source, or that gives a tile to a sink.
struct StagedKernel {
    std::type_index stage;
    void (*launch)(gpu::StreamQueue& queue, const void* stage, const Tile& tile);
};

struct Catalog {
    const char* name;  ///< of the product, for the error that reports a fault on the card
    /// The header with the fused forms of its own stages, among the `kernel_headers`.
    const char* header = nullptr;
    std::vector<FusedKernel> fused{};    ///< a list gets the first that can run it
    std::vector<StagedKernel> staged{};  ///< for the product's own sources and sinks
};

/// It gives null if the card cannot run the kernel.
/// `used` has a bit for each stage of the kernel that the list has.
std::unique_ptr<Executor> make_fused_executor(const List& list, const Target& target,
                                              const char* name, const FusedKernel& kernel,
                                              std::uint64_t used);
/// Queues the sum of each of the frames, which have `size` samples, into `sums`.
void sum_frames(gpu::StreamQueue& queue, const stages::Samples& samples, int size, Frames rows,
                const stages::Tracks& tracks, detail::Complex<double>* sums);

struct LongSource;
gpu::TwoPhaseProgram long_program(const LongSource& source);
/// It gives null if the card cannot run the kernel, and throws DeviceError if that cannot be
/// compiled.
std::unique_ptr<Executor> make_long_executor(const List& list, const Target& target,
                                             const char* name, const LongSource& source);
/// `reason` says why the list is not fused.
std::unique_ptr<Executor> make_staged_executor(const List& list, const Target& target,
                                               const Catalog& catalog, std::string reason);

}  // namespace twiddle::pipeline
