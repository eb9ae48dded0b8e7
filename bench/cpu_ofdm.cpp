#include <fmt/format.h>

#include <cmath>
#include <cstdint>

#include "fftw.hpp"
#include "harness.hpp"
#include "twiddle/modem.hpp"

namespace twiddle::bench {
namespace {

constexpr std::size_t size = 1024;
constexpr std::size_t prefix = 72;
constexpr std::size_t symbols = 1 << 13;

/// Equalises and slices 16-QAM. The weights bring the levels to -3, -1, 1 and 3.
TWIDDLE_EVERY_WIDTH void demap(const float* __restrict bins, const float* __restrict weights,
                               std::uint8_t* __restrict bytes) {
    std::int32_t halves[2 * size];
    for (std::size_t index = 0; index < 2 * size; index += 2) {
        const float i = bins[index] * weights[index] - bins[index + 1] * weights[index + 1];
        const float q = bins[index] * weights[index + 1] + bins[index + 1] * weights[index];
        halves[index / 2] = (i > 0 ? 1 : 0) | (std::fabs(i) < 2 ? 2 : 0) | (q > 0 ? 4 : 0) |
                            (std::fabs(q) < 2 ? 8 : 0);
    }
    for (std::size_t byte = 0; byte < size / 2; ++byte) {
        bytes[byte] = static_cast<std::uint8_t>(halves[2 * byte] | halves[2 * byte + 1] << 4);
    }
}

/// The peer works a symbol at a time, straight from the samples.
Result against_fftw() {
    const FftwArray samples{2 * symbols * (size + prefix)};
    const FftwArray bins{2 * size};
    const FftwPlan plan{fftwf_plan_dft_1d(size, samples.pairs() + prefix, bins.pairs(),
                                          FFTW_FORWARD, FFTW_MEASURE)};
    const Device device = Device::cpu(1);
    Modem modem{device, {OfdmLayout::plain(size, prefix), {Modulation::qam16}}};
    std::vector<std::byte> random = random_bytes(symbols * size / 2);
    const std::span sent{reinterpret_cast<const std::uint8_t*>(random.data()), random.size()};
    const auto waveform = device.wrap(samples.values(), {samples.span().size() / 2});
    modem.modulate(device.upload(sent), waveform);

    const std::vector<std::complex<float>> weights(size, std::sqrt(10.0F / size));
    const auto ours = device.allocate<std::uint8_t>({sent.size()});
    std::vector<std::uint8_t> theirs(sent.size());
    Result result = race(
        wall_time, [&] { modem.demodulate(waveform, ours); },
        [&] {
            for (std::size_t symbol = 0; symbol < symbols; ++symbol) {
                fftwf_execute_dft(plan.get(), samples.pairs() + symbol * (size + prefix) + prefix,
                                  bins.pairs());
                demap(bins.data(), reinterpret_cast<const float*>(weights.data()),
                      &theirs[symbol * size / 2]);
            }
        });
    require_agreement(device.download(ours) == theirs && std::ranges::equal(theirs, sent) ? 0 : 1,
                      0);
    result.note = fmt::format("{:.2f} Gbit/s", 4 * symbols * size / result.ours / 1e6);
    return result;
}

}  // namespace

void cpu_ofdm(Suite& suite) {
    suite.add("cpu/ofdm/demodulate/1024", against_fftw);
}

}  // namespace twiddle::bench
