#pragma once

#include <complex>
#include <cstddef>
#include <memory>

#include "fft/cpu/bundle_fft.hpp"
#include "fft/cpu/real_fft.hpp"

namespace twiddle::cpu {

/// What RealRowFft does, for many rows: in bundles if they are short and enough to fill one,
/// and else one by one.
template <class Real>
class RealRowsFft {
public:
    using Value = std::complex<Real>;

    /// The rows of samples are `pitch` numbers apart, and those of bins are contiguous.
    struct Batch {
        std::size_t rows;
        std::size_t pitch;
        Real scale;
        Real* work;
        ThreadPool* pool;  ///< to share each long row, or null
    };

    explicit RealRowsFft(std::size_t length);

    [[nodiscard]] std::size_t work_size() const;
    [[nodiscard]] const char* method() const { return single_.method(); }

    void forward(const Real* samples, Value* bins, const Batch& batch) const;
    void inverse(const Value* bins, Real* samples, const Batch& batch) const;

private:
    [[nodiscard]] bool takes_bundles(const Batch& batch) const {
        return bundled_ && batch.rows >= bundle_kernels<Real>().lanes;
    }

    std::size_t length_;
    std::size_t bins_;
    RealRowFft<Real> single_;
    std::unique_ptr<BundleFft<Real>> bundled_;
};

}  // namespace twiddle::cpu
