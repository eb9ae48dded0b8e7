// The part of a spectrum that differs between devices.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/cpu_backend.hpp"
#include "spectrum/product_store.hpp"
#include "spectrum/setup.hpp"

namespace twiddle::detail {

/// Frames that start one hop apart, in device memory that is aligned to a sample.
struct Frames {
    const std::byte* samples;
    std::uint64_t count;
    ProductStore* store = nullptr;  ///< it is there if, and only if, the setup has products
    std::uint64_t first_slot = 0;

    [[nodiscard]] Frames part(const SpectrumSetup& setup, std::uint64_t first,
                              std::uint64_t most) const {
        return {samples + first * setup.hop * setup.sample_bytes, std::min(most, count - first),
                store, first_slot + first};
    }
};

/// Converts, windows, transforms and reduces whole frames. The setup, and the queue or the pool,
/// must outlive it, and its work must have ended before it is dropped.
class SpectrumEngine {
public:
    virtual ~SpectrumEngine() = default;

    virtual void accumulate(const Frames& frames) = 0;
    /// Waits until the stores have all that is due to them.
    virtual void settle() = 0;
    /// Settles, and merges everything so far into `totals`.
    virtual void add_to(Totals& totals) = 0;
    /// Queues a copy of the packed totals to host memory, and returns the number of their frames.
    virtual std::uint64_t pack_totals(std::byte* packed) = 0;
    virtual void reset() = 0;
};

/// Engines add powers in float for at most this many frames, and then go on in double. The error
/// of such a sum stays under 4e-6 even for a steady signal, whose roundings do not cancel.
inline constexpr std::size_t float_sum_frames = 256;

/// Without a pool it works on the calling thread alone.
std::unique_ptr<SpectrumEngine> make_cpu_spectrum(const SpectrumSetup& setup, ThreadPool* pool);
std::unique_ptr<SpectrumEngine> make_gpu_spectrum(const SpectrumSetup& setup, Backend& backend,
                                                  Queue& queue);

inline std::unique_ptr<SpectrumEngine> make_spectrum_engine(const SpectrumSetup& setup,
                                                            Backend& backend, Queue& queue) {
    return backend.is_gpu() ? make_gpu_spectrum(setup, backend, queue)
                            : make_cpu_spectrum(setup, &pool_of(backend));
}

}  // namespace twiddle::detail
