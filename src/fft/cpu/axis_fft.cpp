#include "fft/cpu/axis_fft.hpp"

#include <algorithm>

namespace twiddle::cpu {

template <class Real>
AxisFft<Real>::AxisFft(std::size_t length, std::size_t width)
    : length_(length),
      width_(width),
      kernels_(
          kernels<Real>(width >= kernels<Real>(Width::wide).lanes ? Width::wide : Width::narrow)),
      strip_width_(std::min(width, kernels_.lanes)),
      rows_(make_complex_fft<Real>(length)) {
    if (is_smooth(length) && strip_width_ == kernels_.lanes) {
        columns_.emplace(length, kernels_);
    }
}

template <class Real>
std::size_t AxisFft<Real>::work_size() const {
    return aligned_size<Real>(2 * length_ * strip_width_) + rows_->work_size();
}

template <class Real>
void AxisFft<Real>::transform(const ArraySource<Real>& source, const ArraySink<Real>& sink,
                              std::size_t strip, Real* work) const {
    const std::size_t first = strip * strip_width_;
    const std::size_t count = std::min(strip_width_, width_ - first);
    if (columns_ && count == strip_width_) {
        columns_->transform(kernels_.gather, ArraySource<Real>{source.data + first, source.gain},
                            width_, work, nullptr);
        kernels_.scatter(work, length_, {sink.data + first, sink.gain}, width_);
        return;
    }
    std::complex<Real>* const lines = as_complex(work);
    transpose(source.data + first, width_, lines, length_, length_, count);
    rows_->transform({lines, source.gain}, {lines, sink.gain}, count,
                     work + aligned_size<Real>(2 * length_ * strip_width_), nullptr);
    transpose(lines, length_, sink.data + first, width_, count, length_);
}

template class AxisFft<float>;
template class AxisFft<double>;

}  // namespace twiddle::cpu
