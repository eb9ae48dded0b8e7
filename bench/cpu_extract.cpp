// The peer is liquid-dsp's mixer and two of its decimators, set for 80 dB, which are three times as
// fast as with its multi-stage resampler. Both sides read the same file from the page cache, on one
// thread, and keep their outputs in memory.
#include <fmt/format.h>

#include <complex>
#include <fstream>
#include <numbers>
// It takes its complex type from <complex>, if that comes first.
#include <liquid/liquid.h>

#include "command.hpp"
#include "harness.hpp"
#include "twiddle/extraction.hpp"
#include "twiddle/signal.hpp"

namespace twiddle::bench {
namespace {

using Sample = std::complex<float>;

constexpr double rate = 20e6;
constexpr Band band{2.9e6, 3.1e6};
constexpr double output_rate = 250e3;
constexpr unsigned piece = 8000;
constexpr std::size_t samples = std::size_t{4096} * piece;

std::vector<Sample> by_twiddle(const std::filesystem::path& path) {
    std::vector<Sample> outputs;
    const auto keep = [&](std::span<const std::byte> bytes) {
        const std::span more{reinterpret_cast<const Sample*>(bytes.data()),
                             bytes.size() / sizeof(Sample)};
        outputs.insert(outputs.end(), more.begin(), more.end());
    };
    Recording recording{path, {.format = Format::ci16, .sample_rate = rate}};
    extract(Device::cpu(1), recording, {.band = band, .output = {.on_samples = keep}});
    return outputs;
}

TWIDDLE_EVERY_WIDTH void widen(const std::int16_t* stored, float* numbers, std::size_t count) {
    for (std::size_t index = 0; index < count; ++index) {
        numbers[index] = static_cast<float>(stored[index]) / 32768;
    }
}

std::vector<Sample> by_liquid(const std::filesystem::path& path) {
    const std::unique_ptr<nco_crcf_s, int (*)(nco_crcf)> mixer{nco_crcf_create(LIQUID_VCO),
                                                               nco_crcf_destroy};
    const auto decimator = [](unsigned factor, unsigned delay) {
        firdecim_crcf filter = firdecim_crcf_create_kaiser(factor, delay, 80);
        firdecim_crcf_set_scale(filter, 1.0F / static_cast<float>(factor));
        return std::unique_ptr<firdecim_crcf_s, int (*)(firdecim_crcf)>{filter,
                                                                        firdecim_crcf_destroy};
    };
    const auto by_16 = decimator(16, 3);
    const auto by_5 = decimator(5, 13);
    nco_crcf_set_frequency(mixer.get(),
                           static_cast<float>(std::numbers::pi * (band.low + band.high) / rate));
    std::vector<std::int16_t> stored(std::size_t{2} * piece);
    std::vector<Sample> values(piece);
    std::vector<Sample> fewer(piece / 16);
    std::vector<Sample> outputs;
    for (std::ifstream file{path, std::ios::binary};
         file.read(reinterpret_cast<char*>(stored.data()), std::ssize(stored) * 2);) {
        widen(stored.data(), reinterpret_cast<float*>(values.data()), stored.size());
        nco_crcf_mix_block_down(mixer.get(), values.data(), values.data(), piece);
        firdecim_crcf_execute_block(by_16.get(), values.data(), piece / 16, fewer.data());
        firdecim_crcf_execute_block(by_5.get(), fewer.data(), piece / 80, values.data());
        outputs.insert(outputs.end(), values.begin(), values.begin() + piece / 80);
    }
    return outputs;
}

/// The two have different delays, so each is checked by the level and the frequency of a tone.
void check_tone(const std::vector<Sample>& outputs) {
    const std::size_t middle = outputs.size() / 2;
    const Sample turn = outputs[middle + 1] * std::conj(outputs[middle]);
    const Sample expected{std::polar(0.01, 2 * std::numbers::pi * 20e3 / output_rate)};
    require_agreement(std::abs(turn / expected - 1.0F), 0.02);
}

}  // namespace

void cpu_extract(Suite& suite) {
    suite.add("cpu/extract", [] {
        const NoiseFile file{0};
        std::vector<std::byte> stored(4 * samples);
        generate({{{3.02e6 / rate, 0.1}, {3.4e6 / rate, 0.5}}}, Format::ci16, 0, stored);
        std::ofstream{file.path(), std::ios::binary}.write(
            reinterpret_cast<const char*>(stored.data()), std::ssize(stored));
        check_tone(by_twiddle(file.path()));
        check_tone(by_liquid(file.path()));
        Result result =
            race(wall_time, [&] { by_twiddle(file.path()); }, [&] { by_liquid(file.path()); }, 7);
        result.note = fmt::format("{:.0f} MS/s, and liquid-dsp {:.0f}", samples / result.ours / 1e3,
                                  samples / result.peer / 1e3);
        return result;
    });
}

}  // namespace twiddle::bench
