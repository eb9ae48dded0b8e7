#include "fft/cpu/split_fft.hpp"

#include <algorithm>

#include "math/roots.hpp"

namespace twiddle::cpu {
namespace {

/// The most lanes that the length can use while each column still fills a tile, or else zero.
template <class Real>
std::size_t best_radix(std::size_t length, Width width) {
    const Kernels<Real>& table = kernels<Real>(width);
    std::size_t radix = table.lanes;
    while (radix > 0 && (table.finish.at(radix) == nullptr || length % radix != 0 ||
                         length / radix < table.lanes)) {
        --radix;
    }
    return radix;
}

}  // namespace

template <class Real>
bool SplitFft<Real>::suits(std::size_t length) {
    return is_smooth(length) && length >= 2 * cpu::kernels<Real>(Width::narrow).lanes;
}

template <class Real>
SplitFft<Real>::SplitFft(std::size_t length)
    : width_(best_radix<Real>(length, Width::wide) != 0 ? Width::wide : Width::narrow),
      radix_(best_radix<Real>(length, width_)),
      columns_(length / radix_, cpu::kernels<Real>(width_)),
      tiles_(detail::divide_up(columns_.length(), kernels().lanes)),
      twiddles_(tiles_ * (radix_ - 1) * 2 * kernels().lanes) {
    const std::size_t lanes = kernels().lanes;
    const detail::Roots roots{length};
    Real* vector = twiddles_.data();
    for (std::size_t tile = 0; tile < tiles_; ++tile) {
        const std::size_t first_bin = std::min(tile * lanes, columns_.length() - lanes);
        for (std::size_t leg = 1; leg < radix_; ++leg, vector += 2 * lanes) {
            for (std::size_t lane = 0; lane < lanes; ++lane) {
                const std::complex<Real> twiddle = roots.as<Real>((first_bin + lane) * leg);
                vector[lane] = twiddle.real();
                vector[lanes + lane] = twiddle.imag();
            }
        }
    }
}

template class SplitFft<float>;
template class SplitFft<double>;

}  // namespace twiddle::cpu
