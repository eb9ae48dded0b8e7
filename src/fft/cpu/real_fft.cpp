#include "fft/cpu/real_fft.hpp"

#include <algorithm>

#include "math/roots.hpp"

namespace twiddle::cpu {

template <class Real>
std::vector<std::complex<Real>> untangling_twiddles(std::size_t length) {
    const detail::Roots roots{length};
    std::vector<std::complex<Real>> twiddles(length / 4 + 1);
    for (std::size_t bin = 0; bin < twiddles.size(); ++bin) {
        twiddles[bin] = roots.as<Real>(bin);
    }
    return twiddles;
}

template <class Real>
RealRowFft<Real>::RealRowFft(std::size_t length)
    : length_(length),
      half_(length / 2),
      line_size_(length % 2 == 0 ? 0 : aligned_size<Real>(2 * length)),
      fft_(make_complex_fft<Real>(length % 2 == 0 ? half_ : length)),
      untangle_(kernels<Real>(Width::wide).untangle) {
    if (length % 2 == 0) {
        twiddles_ = untangling_twiddles<Real>(length);
    }
}

template <class Real>
void RealRowFft<Real>::forward(const Real* samples, Value* bins, Real scale, Real* work,
                               ThreadPool* pool) const {
    if (length_ % 2 != 0) {
        Value* const line = as_complex(work);
        std::copy_n(samples, length_, line);
        fft_->transform({line, {}}, {line, {scale, scale}}, 1, work + line_size_, pool);
        std::copy_n(line, half_ + 1, bins);
        bins[0].imag(0);
        return;
    }
    fft_->transform({reinterpret_cast<const Value*>(samples), {}}, {bins, {}}, 1, work, pool);
    const Value sums = bins[0];
    bins[0] = (sums.real() + sums.imag()) * scale;
    bins[half_] = (sums.real() - sums.imag()) * scale;
    untangle_({bins, {}}, twiddles_.data(), {bins, {scale / 2, scale / 2}}, half_);
}

template <class Real>
void RealRowFft<Real>::inverse(const Value* bins, Real* samples, Real scale, Real* work,
                               ThreadPool* pool) const {
    if (length_ % 2 != 0) {
        Value* const line = as_complex(work);
        line[0] = bins[0].real();
        for (std::size_t bin = 1; bin <= half_; ++bin) {
            line[bin] = std::conj(bins[bin]);
            line[length_ - bin] = bins[bin];
        }
        fft_->transform({line, {}}, {line, {scale, scale}}, 1, work + line_size_, pool);
        std::transform(line, line + length_, samples, [](Value value) { return value.real(); });
        return;
    }
    Value* const pairs = as_complex(samples);
    const Real first = bins[0].real();
    const Real last = bins[half_].real();
    untangle_({bins, {1, -1}}, twiddles_.data(), {pairs, {}}, half_);
    pairs[0] = {first + last, last - first};
    fft_->transform({pairs, {}}, {pairs, {scale, -scale}}, 1, work, pool);
}

template std::vector<std::complex<float>> untangling_twiddles(std::size_t);
template std::vector<std::complex<double>> untangling_twiddles(std::size_t);
template class RealRowFft<float>;
template class RealRowFft<double>;

}  // namespace twiddle::cpu
