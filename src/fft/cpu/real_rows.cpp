#include "fft/cpu/real_rows.hpp"

namespace twiddle::cpu {

template <class Real>
RealRowsFft<Real>::RealRowsFft(std::size_t length)
    : length_(length), bins_(length / 2 + 1), single_(length) {
    // A bundle and its work area must stay in the first-level cache.
    if (length * sizeof(Real) * bundle_kernels<Real>().lanes <= 16 * detail::kibibyte &&
        BundleFft<Real>::suits(length, true)) {
        bundled_ = std::make_unique<BundleFft<Real>>(length, true);
    }
}

template <class Real>
std::size_t RealRowsFft<Real>::work_size() const {
    return std::max(single_.work_size(),
                    bundled_ ? bundled_->bundle_size() + bundled_->work_size() : 0);
}

template <class Real>
void RealRowsFft<Real>::forward(const Real* samples, Value* bins, const Batch& batch) const {
    if (takes_bundles(batch)) {
        Real* const work = batch.work + bundled_->bundle_size();
        through_bundles<Real>(
            {samples, length_, batch.pitch}, {reinterpret_cast<Real*>(bins), 2 * bins_, 2 * bins_},
            batch.rows, batch.work, [&] { bundled_->forward(batch.work, batch.scale, work); });
        return;
    }
    for (std::size_t row = 0; row < batch.rows; ++row) {
        single_.forward(samples + row * batch.pitch, bins + row * bins_, batch.scale, batch.work,
                        batch.pool);
    }
}

template <class Real>
void RealRowsFft<Real>::inverse(const Value* bins, Real* samples, const Batch& batch) const {
    if (takes_bundles(batch)) {
        Real* const work = batch.work + bundled_->bundle_size();
        through_bundles<Real>({reinterpret_cast<const Real*>(bins), 2 * bins_, 2 * bins_},
                              {samples, length_, batch.pitch}, batch.rows, batch.work,
                              [&] { bundled_->inverse(batch.work, batch.scale, work); });
        return;
    }
    for (std::size_t row = 0; row < batch.rows; ++row) {
        single_.inverse(bins + row * bins_, samples + row * batch.pitch, batch.scale, batch.work,
                        batch.pool);
    }
}

template class RealRowsFft<float>;
template class RealRowsFft<double>;

}  // namespace twiddle::cpu
