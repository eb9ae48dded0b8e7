// Complex transforms of any one length on the CPU. A plan is constant, so threads may share it if
// each brings a work area, aligned like any Memory.
#pragma once

#include <complex>
#include <cstddef>
#include <memory>

#include "core/backend.hpp"
#include "core/sizes.hpp"
#include "fft/cpu/columns.hpp"

namespace twiddle::cpu {

/// `count` numbers, rounded up so that the next part of a work area is aligned too.
template <class Real>
constexpr std::size_t aligned_size(std::size_t count) {
    return detail::round_up(count, detail::memory_alignment / sizeof(Real));
}

template <class Real>
std::complex<Real>* as_complex(Real* numbers) {
    return reinterpret_cast<std::complex<Real>*>(numbers);
}

/// Transforms of contiguous rows.
template <class Real>
class ComplexFft {
public:
    virtual ~ComplexFft() = default;

    [[nodiscard]] virtual std::size_t work_size() const = 0;
    [[nodiscard]] virtual const char* method() const = 0;

    /// The source and the sink may be the same rows. A pool shares the work within each row.
    virtual void transform(const ArraySource<Real>& source, const ArraySink<Real>& sink,
                           std::size_t rows, Real* work, ThreadPool* pool) const = 0;
};

template <class Real>
std::unique_ptr<ComplexFft<Real>> make_complex_fft(std::size_t length);

/// Copies a matrix to its transpose. The pitches are those of the rows on each side.
template <class T>
void transpose(const T* source, std::size_t source_pitch, T* target, std::size_t target_pitch,
               std::size_t rows, std::size_t columns) {
    for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t column = 0; column < columns; ++column) {
            target[column * target_pitch + row] = source[row * source_pitch + column];
        }
    }
}

}  // namespace twiddle::cpu
