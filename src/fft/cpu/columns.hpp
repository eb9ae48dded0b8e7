#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/thread_pool.hpp"
#include "fft/cpu/kernels.hpp"

namespace twiddle::cpu {

using detail::ThreadPool;

/// Whether a length has no prime factor over 13, so that the passes cover it.
bool is_smooth(std::size_t length);

/// The butterflies in each range of a pass that threads share. A short pass is not worth waking
/// them.
constexpr std::size_t butterflies_per_task(std::size_t in_all) {
    return in_all < 2048 ? in_all : 256;
}

/// One transform of a smooth length in each lane of a vector, by decimation in time. The first
/// pass reads the source in order and writes it digit-reversed. The others work in place and depth
/// first, so that a long transform finishes each block while it is in the cache.
template <class Real>
class Columns {
public:
    Columns(std::size_t length, const Kernels<Real>& kernels);

    [[nodiscard]] std::size_t length() const { return length_; }
    [[nodiscard]] const Kernels<Real>& kernels() const { return kernels_; }
    /// The numbers in the work area.
    [[nodiscard]] std::size_t work_size() const { return length_ * 2 * kernels_.lanes; }

    /// Leaves the bins in `work`, in order. The source's vectors start `step` elements apart.
    template <class Source>
    void transform(const ByRadix<GatherKernel<Real, Source>>& gather, const Source& source,
                   std::size_t step, Real* work, ThreadPool* pool) const {
        // A short row fetches the next, and a long one reads ahead in each of its own streams.
        const std::size_t ahead = length_ * step <= 4096 ? length_ * step : 128;
        const Gather pass{places_.size(), places_.data(), step, ahead};
        detail::for_ranges(pool, pass.groups, butterflies_per_task(pass.groups),
                           [&](std::size_t first, std::size_t last) {
                               gather[first_radix_](pass, source, work, first, last);
                           });
        if (!passes_.empty()) {
            combine(work, pool);
        }
    }

private:
    struct Pass {
        std::size_t radix;
        std::size_t span;
        std::vector<std::complex<Real>> twiddles;
    };

    void combine(Real* work, ThreadPool* pool) const;
    /// Runs the first `count` passes on the block of the work area that they turn into one.
    void combine_block(Real* block, std::size_t count) const;
    /// The vectors in such a block.
    [[nodiscard]] std::size_t block_length(std::size_t count) const;

    std::size_t length_;
    const Kernels<Real>& kernels_;
    std::size_t first_radix_ = 1;
    std::vector<std::uint32_t> places_;
    std::vector<Pass> passes_;
};

}  // namespace twiddle::cpu
