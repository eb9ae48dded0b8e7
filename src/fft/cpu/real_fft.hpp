#pragma once

#include <complex>
#include <cstddef>
#include <memory>
#include <vector>

#include "fft/cpu/complex_fft.hpp"

namespace twiddle::cpu {

/// The twiddles that `untangle` takes for an even length, from bin 0 to a quarter of the length.
template <class Real>
std::vector<std::complex<Real>> untangling_twiddles(std::size_t length);

/// Transforms between one row of real numbers and its length / 2 + 1 bins. An even length runs as
/// a complex transform of half the length, and an odd one as a whole one.
/// The input and the output may start at the same address.
template <class Real>
class RealRowFft {
public:
    using Value = std::complex<Real>;

    explicit RealRowFft(std::size_t length);

    [[nodiscard]] std::size_t work_size() const { return line_size_ + fft_->work_size(); }
    [[nodiscard]] const char* method() const { return fft_->method(); }

    void forward(const Real* samples, Value* bins, Real scale, Real* work, ThreadPool* pool) const;
    /// The imaginary parts at zero frequency and at half the rate are ignored.
    void inverse(const Value* bins, Real* samples, Real scale, Real* work, ThreadPool* pool) const;

private:
    std::size_t length_;
    std::size_t half_;
    std::size_t line_size_;  // room for an odd length's complex copy, at the work area's start
    std::unique_ptr<ComplexFft<Real>> fft_;
    std::vector<Value> twiddles_;
    decltype(Kernels<Real>::untangle) untangle_;
};

}  // namespace twiddle::cpu
