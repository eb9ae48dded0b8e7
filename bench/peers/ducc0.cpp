#include <ducc0/fft/fftnd_impl.h>

#include "peers.hpp"

namespace twiddle::bench {

void ducc0_forward(const float* in, std::complex<float>* out, std::size_t rows, std::size_t length,
                   bool is_real) {
    using Complex = std::complex<float>;
    const ducc0::vfmav<Complex> bins{out, {rows, is_real ? length / 2 + 1 : length}};
    if (is_real) {
        ducc0::r2c(ducc0::cfmav<float>{in, {rows, length}}, bins, std::size_t{1}, true, 1.0F);
    } else {
        const ducc0::cfmav<Complex> samples{reinterpret_cast<const Complex*>(in), {rows, length}};
        ducc0::c2c(samples, bins, {1}, true, 1.0F);
    }
}

}  // namespace twiddle::bench
