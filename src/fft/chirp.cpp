#include "fft/chirp.hpp"

#include "core/cpu_backend.hpp"
#include "fft/cpu/complex_fft.hpp"
#include "math/roots.hpp"

namespace twiddle::detail {

template <class Real>
ChirpTables<Real>::ChirpTables(std::size_t length, std::size_t padded) {
    const Roots roots{2 * length};
    const HostArray<std::complex<double>> filter{padded};
    chirp.reserve(length);
    for (std::size_t index = 0; index < length; ++index) {
        const std::complex<double> root = roots(index * index);
        chirp.emplace_back(root);
        filter.data()[index] = std::conj(root);
        filter.data()[(padded - index) % padded] = std::conj(root);
    }
    const auto fft = cpu::make_complex_fft<double>(padded);
    const HostArray<double> work{fft->work_size()};
    const double scale = 1 / static_cast<double>(padded);
    fft->transform({filter.data(), {}}, {filter.data(), {scale, scale}}, 1, work.data(), nullptr);
    response = std::vector<std::complex<Real>>(filter.data(), filter.data() + padded);
}

template struct ChirpTables<float>;
template struct ChirpTables<double>;

}  // namespace twiddle::detail
