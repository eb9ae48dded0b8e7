// The part of a spectrum that differs between devices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/backend.hpp"
#include "core/thread_pool.hpp"
#include "spectrum/setup.hpp"

namespace twiddle::detail {

/// Converts, windows, transforms and reduces whole frames. The setup, and the queue or the pool,
/// must outlive it, and its work must have ended before it is dropped.
class SpectrumEngine {
public:
    virtual ~SpectrumEngine() = default;

    /// Adds frames that start one hop apart. `samples` is device memory, aligned to a sample.
    virtual void accumulate(const std::byte* samples, std::uint64_t frames) = 0;
    /// Waits for the work, and merges everything so far into `totals`.
    virtual void add_to(Totals& totals) = 0;
    virtual void reset() = 0;
};

/// Engines add powers in float for at most this many frames, and then go on in double. The error
/// of such a sum stays under 4e-6 even for a steady signal, whose roundings do not cancel.
inline constexpr std::size_t float_sum_frames = 256;

/// Without a pool it works on the calling thread alone.
std::unique_ptr<SpectrumEngine> make_cpu_spectrum(const SpectrumSetup& setup, ThreadPool* pool);
std::unique_ptr<SpectrumEngine> make_gpu_spectrum(const SpectrumSetup& setup, Backend& backend,
                                                  Queue& queue);

}  // namespace twiddle::detail
