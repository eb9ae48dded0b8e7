// A list of stages, ready to run on a device.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/backend.hpp"
#include "core/thread_pool.hpp"
#include "pipeline/list.hpp"

namespace twiddle::pipeline {

/// The GPU kernels that were compiled for a product's lists.
struct Catalog;
/// It is called only on a GPU, so a build without CUDA needs no catalogue.
using GetCatalog = const Catalog& (*)();

/// Where a pipeline runs. All three must outlive it.
struct Target {
    /// On the CPU it uses the device's threads.
    Target(detail::Backend& device, detail::Queue& work_queue);
    /// On the CPU it uses these threads or, given none, the calling thread alone.
    Target(detail::Backend& device, detail::Queue& work_queue, detail::ThreadPool* threads)
        : backend(device), queue(work_queue), pool(threads) {}

    detail::Backend& backend;
    detail::Queue& queue;
    detail::ThreadPool* pool;
};

enum class Method : std::uint8_t {
    fused,   ///< one kernel
    staged,  ///< kernels around the FFT engine, over a tile of frames
    cpu,     ///< each thread takes a frame through all the stages while it is in the cache
};

/// One way to run a list. It knows no product.
class Executor {
public:
    virtual ~Executor() = default;

    [[nodiscard]] virtual Method method() const = 0;
    /// A clause for users on how it runs and, if it is staged, why.
    [[nodiscard]] virtual std::string explain() const = 0;
    virtual void run(Frames rows, const stages::Tracks& tracks) = 0;
    virtual void flush() {}
};

/// Its work must have ended before it is dropped.
class Runner {
public:
    /// On a GPU it is fused if the catalogue has a kernel that the card can run or if one can be
    /// compiled now, and else staged.
    Runner(List list, const Target& target, GetCatalog catalog);
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    ~Runner() = default;

    [[nodiscard]] Method method() const { return executor_->method(); }
    [[nodiscard]] std::string explain() const { return executor_->explain(); }

    /// The source or a sink, to point it at the next data. Flush before moving a reducer's results.
    template <class Stage>
    [[nodiscard]] Stage& get() const {
        return list_.get<Stage>();
    }

    /// Queues the work on these frames, in whole multiples of the list's granule. If the list has
    /// tracks, there are at most `Divisor::largest` frames in all of them.
    void run(Frames frames, std::size_t tracks = 1);
    /// CPU threads keep a reducer's totals from run to run. After this, the next work on the queue
    /// finds all of them in its results.
    void flush() { executor_->flush(); }

private:
    List list_;
    detail::Memory weights_;  // of the source, on a card
    std::unique_ptr<Executor> executor_;
};

/// Joins each `factor` consecutive groups of a reducer into one, at the start of the `count` groups
/// that there are, and clears the rest. All pipelines that add to them must have been flushed.
void join_groups(const Target& target, const stages::Groups& groups, std::size_t count,
                 std::size_t factor);

/// Queues it for every track, group and number. The runners that add to the totals must have been
/// flushed.
void finish_totals(const Target& target, const stages::FinishTotals& totals);

// The list must outlive an executor. A build without CUDA has all but the first from no_cuda.cpp.

std::unique_ptr<Executor> make_cpu_executor(const List& list, detail::ThreadPool* pool);
std::unique_ptr<Executor> make_gpu_executor(const List& list, const Target& target,
                                            const Catalog& catalog);
void join_on_gpu(detail::Queue& queue, const stages::JoinGroups& join, std::size_t cells);
void finish_totals_on_gpu(detail::Queue& queue, const stages::FinishTotals& totals);
/// That of a product with no kernels of its own.
const Catalog& empty_catalog();

}  // namespace twiddle::pipeline
