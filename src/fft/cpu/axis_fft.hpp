#pragma once

#include <complex>
#include <cstddef>
#include <memory>
#include <optional>

#include "fft/cpu/complex_fft.hpp"

namespace twiddle::cpu {

/// Transforms down the columns of a matrix, a strip of neighbouring columns at a time.
template <class Real>
class AxisFft {
public:
    /// The matrix has `length` rows of `width` elements.
    AxisFft(std::size_t length, std::size_t width);

    [[nodiscard]] std::size_t work_size() const;
    [[nodiscard]] std::size_t matrix_size() const { return length_ * width_; }
    [[nodiscard]] std::size_t strips() const { return detail::divide_up(width_, strip_width_); }

    /// The source and the sink may be the same matrix.
    void transform(const ArraySource<Real>& source, const ArraySink<Real>& sink, std::size_t strip,
                   Real* work) const;

private:
    std::size_t length_;
    std::size_t width_;
    const Kernels<Real>& kernels_;
    std::size_t strip_width_;
    // A strip of a smooth length fills the lanes as it lies. Any other is transposed into rows.
    std::optional<Columns<Real>> columns_;
    std::unique_ptr<ComplexFft<Real>> rows_;
};

}  // namespace twiddle::cpu
