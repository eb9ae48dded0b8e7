#include "fft/cpu/bundle_fft.hpp"

#include "fft/cpu/real_fft.hpp"

namespace twiddle::cpu {

template <class Real>
bool BundleFft<Real>::suits(std::size_t length, bool is_real) {
    return is_smooth(length) && (!is_real || length % 2 == 0);
}

template <class Real>
BundleFft<Real>::BundleFft(std::size_t length, bool is_real)
    : columns_(is_real ? length / 2 : length, kernels<Real>(Width::wide)) {
    if (is_real) {
        twiddles_ = untangling_twiddles<Real>(length);
    }
}

template <class Real>
void BundleFft<Real>::transform(Real* bundle, Gain<Real> before, Gain<Real> after,
                                Real* work) const {
    columns_.transform(kernels_.gather, BundleSource<Real>{bundle, before}, 1, work, nullptr);
    kernels_.copy({work, after}, columns_.length(), bundle);
}

template <class Real>
void BundleFft<Real>::transform_into(const Real* bundle, Real* work) const {
    columns_.transform(kernels_.gather, BundleSource<Real>{bundle, {}}, 1, work, nullptr);
}

template <class Real>
void BundleFft<Real>::forward(Real* bundle, Real scale, Real* work) const {
    transform_into(bundle, work);
    kernels_.untangle({work, {scale / 2, scale / 2}}, twiddles_.data(), bundle, columns_.length());
}

template <class Real>
void BundleFft<Real>::inverse(Real* bundle, Real scale, Real* work) const {
    kernels_.tangle({bundle, {1, -1}}, twiddles_.data(), bundle, columns_.length());
    transform(bundle, {}, {scale, -scale}, work);
}

template class BundleFft<float>;
template class BundleFft<double>;

}  // namespace twiddle::cpu
