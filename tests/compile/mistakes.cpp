// Mistakes that must not compile. Each is built alone; with none chosen, the file must compile.
#include <complex>
#include <span>
#include <vector>

#include "twiddle/channel.hpp"
#include "twiddle/expression.hpp"
#include "twiddle/fft.hpp"
#include "twiddle/spectrum.hpp"

void make_a_mistake(const twiddle::Device& device) {
    std::vector<std::complex<float>> host(64);
    const auto data = device.upload(std::span{host});
    const twiddle::View<const std::complex<float>> read_only = data;
    twiddle::Fft<float> fft{device, {.shape = {64}}};
    twiddle::Spectrum spectrum{device, {}};
    fft.forward(read_only, data);
    spectrum.push(host);
    twiddle::RealChannel channel{device, {.shape = {64}}};
    const auto result = channel.receive();

#if defined(HOST_AS_DEVICE)
    fft.forward(std::span{host});
#elif defined(POINTER_AS_DEVICE)
    fft.forward(host.data());
#elif defined(DEVICE_AS_HOST)
    const std::span<std::complex<float>> span = data;
#elif defined(DEREFERENCE)
    host[0] = data[0];
#elif defined(POINTER_ARITHMETIC)
    fft.forward(data + 64);
#elif defined(WRITE_READ_ONLY)
    fft.forward(read_only);
#elif defined(WRONG_PRECISION)
    fft.forward(device.allocate<std::complex<double>>({64}));
#elif defined(COPY_PLAN)
    const twiddle::Fft<float> copy = fft;
#elif defined(COPY_SPECTRUM)
    const twiddle::Spectrum copy = spectrum;
#elif defined(COPY_BUFFER)
    const auto copy = data;
#elif defined(COPY_CHANNEL)
    const twiddle::RealChannel copy = channel;
#elif defined(WRITE_A_RESULT)
    result->data()[0] = 0;
#elif defined(READ_A_RELEASED_RESULT)
    const auto bins = channel.receive().value().data();
#elif defined(IF_ON_A_MAPPED_VALUE)
    const twiddle::Expression clipped = twiddle::Expression::placeholder() > 1 ? 1 : 0;
#endif
}
