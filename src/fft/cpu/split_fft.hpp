#pragma once

#include <cstddef>

#include "core/cpu_backend.hpp"
#include "fft/cpu/columns.hpp"

namespace twiddle::cpu {

/// One transform, spread over the lanes of a vector. Its length is split as columns x radix: lane r
/// transforms the elements r, r + radix, ..., which are what plain loads bring, and a finishing
/// pass across the lanes joins the results. A pipeline fuses its own stages into the two ends.
template <class Real>
class SplitFft {
public:
    /// Whether the length is smooth and fills at least two vectors.
    static bool suits(std::size_t length);

    explicit SplitFft(std::size_t length);

    [[nodiscard]] Width width() const { return width_; }
    [[nodiscard]] const Kernels<Real>& kernels() const { return columns_.kernels(); }
    /// The lanes in use. If they are not all, loads run past the source's end by the difference.
    [[nodiscard]] std::size_t radix() const { return radix_; }
    [[nodiscard]] std::size_t work_size() const { return columns_.work_size(); }

    /// Reads all of the source. After it, the first vector of `work` holds each lane's sum.
    template <class Source>
    void start(const ByRadix<GatherKernel<Real, Source>>& gather, const Source& source, Real* work,
               ThreadPool* pool) const {
        columns_.transform(gather, source, radix_, work, pool);
    }

    template <class Sink>
    void finish(FinishKernel<Real, Sink> kernel, const Real* work, const Sink& sink,
                ThreadPool* pool) const {
        const Finish<Real> pass{columns_.length(), twiddles_.data()};
        detail::for_ranges(
            pool, tiles_, butterflies_per_task(tiles_),
            [&](std::size_t first, std::size_t last) { kernel(pass, work, sink, first, last); });
    }

private:
    Width width_;
    std::size_t radix_;
    Columns<Real> columns_;
    std::size_t tiles_;
    detail::HostArray<Real> twiddles_;
};

}  // namespace twiddle::cpu
