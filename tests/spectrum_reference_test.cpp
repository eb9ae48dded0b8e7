// Spectra of noise against a plain reference in double precision.
#include <cstring>
#include <limits>
#include <numbers>

#include "support/devices.hpp"
#include "support/reference.hpp"
#include "twiddle/spectrum.hpp"

namespace twiddle::test::spectrum_reference_test {
namespace {

TWIDDLE_ON_EACH_DEVICE(SpectrumAccuracy);

/// Random stored samples, and the numbers that they stand for.
struct Noise {
    Noise(const Format& format, std::size_t samples)
        : numbers(random_numbers(samples * format.components(), 1)) {
        const std::string name = to_string(format);
        const std::size_t bytes = format.component_bytes();
        const double full_scale = std::exp2(8 * static_cast<double>(bytes) - 1);
        for (double& number : numbers) {
            std::uint64_t bits = 0;
            if (name[1] == 'f') {
                const auto narrow = static_cast<float>(number);
                std::memcpy(&bits, bytes == 4 ? static_cast<const void*>(&narrow) : &number, bytes);
            } else {
                const double level = std::floor(number * full_scale);
                bits = static_cast<std::uint64_t>(
                    static_cast<std::int64_t>(level + (name[1] == 'u' ? full_scale : 0)));
                number = (level + (format.component == Component::u8 ? 0.5 : 0)) / full_scale;
            }
            for (std::size_t index = 0; index < bytes; ++index) {
                stored.push_back(static_cast<std::byte>(
                    bits >> 8 * (format.big_endian ? bytes - 1 - index : index)));
            }
        }
    }

    std::vector<double> numbers;
    std::vector<std::byte> stored;
};

Traces reference(const SpectrumOptions& options, const std::vector<double>& numbers) {
    const std::size_t size = options.fft_size;
    const std::size_t parts = options.format.components();
    const std::size_t bins = parts == 2 ? size : size / 2 + 1;
    const auto hop =
        size - static_cast<std::size_t>(std::floor(options.overlap * static_cast<double>(size)));
    Traces traces;
    traces.frames = 1 + (numbers.size() / parts - size) / hop;
    traces.max.resize(bins);
    traces.mean.resize(bins);
    traces.min.resize(bins, std::numeric_limits<double>::infinity());
    for (std::size_t frame = 0; frame < traces.frames; ++frame) {
        std::vector<std::complex<double>> windowed;
        for (std::size_t index = 0; index < size; ++index) {
            const double* const sample = &numbers[(frame * hop + index) * parts];
            const double hann = 1 - std::cos(2 * std::numbers::pi * static_cast<double>(index) /
                                             static_cast<double>(size));
            windowed.push_back(std::complex{sample[0], parts == 2 ? sample[1] : 0} * hann /
                               static_cast<double>(size));
        }
        const auto spectrum = plain_dft(windowed);
        for (std::size_t index = 0; index < bins; ++index) {
            const double power = parts == 2
                                     ? std::norm(spectrum[(index + size - size / 2) % size])
                                     : std::norm(spectrum[index]) * (2 * index % size == 0 ? 1 : 2);
            traces.max[index] = std::max(traces.max[index], power);
            traces.min[index] = std::min(traces.min[index], power);
            traces.mean[index] += power / static_cast<double>(traces.frames);
        }
    }
    return traces;
}

double largest_difference(const auto& got, const std::vector<double>& expected) {
    double largest = 0;
    for (std::size_t bin = 0; bin < expected.size(); ++bin) {
        const double difference = std::abs(got[bin] - expected[bin]);
        largest = difference <= largest ? largest : difference;
    }
    return largest;
}

/// Of Traces or of Levels.
void expect_traces(const auto& got, const Traces& expected, TraceSet set) {
    const double limit = 1e-5 * std::ranges::max(expected.max);
    EXPECT_EQ(got.frames, expected.frames);
    ASSERT_EQ(got.max.size(), expected.max.size());
    ASSERT_EQ(got.mean.size(), set == TraceSet::all ? expected.max.size() : 0);
    EXPECT_LT(largest_difference(got.max, expected.max), limit);
    if (set == TraceSet::all) {
        EXPECT_LT(largest_difference(got.mean, expected.mean), limit);
        EXPECT_LT(largest_difference(got.min, expected.min), limit);
    }
}

void check(const Device& device, SpectrumOptions options, std::size_t frames,
           const ProductOptions& products = {}) {
    SCOPED_TRACE(to_string(options.format) + " " + std::to_string(options.fft_size));
    const std::size_t parts = options.format.components();
    const std::size_t length = options.fft_size + (frames - 1) * options.hop();
    const Noise noise{options.format, length * options.channels};
    std::vector<Traces> expected;
    for (std::size_t channel = 0; channel < options.channels; ++channel) {
        std::vector<double> meant;
        for (std::size_t index = 0; index < length * parts; ++index) {
            const std::size_t part = (index + (options.corrections.swap_iq ? 1 : 0)) % parts;
            meant.push_back(
                noise.numbers[(index / parts * options.channels + channel) * parts + part]);
        }
        expected.push_back(reference(options, meant));
    }
    const auto samples = device.upload(std::span{noise.stored});
    for (const TraceSet set : {TraceSet::all, TraceSet::max}) {
        options.traces = set;
        Spectrum spectrum{device, options, products};
        spectrum.push(samples);
        for (std::size_t channel = 0; channel < options.channels; ++channel) {
            expect_traces(spectrum.traces_of(channel), expected[channel], set);
            expect_traces(spectrum.levels(channel), expected[channel], set);
        }
    }
}

void check_fused_formats(const Device& device, std::size_t size, std::size_t frames) {
    for (const Format format :
         {Format::ci16, Format::ci8, Format::cu8, Format::cf32, Format::ri16, Format::rf32}) {
        check(device, {.format = format, .fft_size = size, .overlap = 0.37}, frames);
    }
}

TEST_P(SpectrumAccuracy, InterleavedChannels) {
    for (const char* const format : {"ri8", "cu8", "ci16_be", "cf32", "cf64"}) {
        check(device, {.format = parse_format(format), .fft_size = 64, .channels = 3}, 37);
    }
    check(device, {.format = Format::ri16, .fft_size = 30, .overlap = 0.3, .channels = 70}, 21);
    check(device, {.format = Format::cu8, .fft_size = 16, .channels = 2}, 2000);
    check(device, {.format = Format::ci16, .fft_size = 32768, .channels = 2}, 3);
}

TEST_P(SpectrumAccuracy, InterleavedChannelsAtSizesWhoseKernelsTheLibraryCarries) {
    for (const Format format : {Format::ci16, Format::rf32}) {
        const SpectrumOptions options{.format = format, .fft_size = 1024, .channels = 3};
        check(device, options, 19);
        check(device, options, 19, {.max_time = true});
        check(device, options, 19, {.waterfall = {{.rows = 4}}});
    }
}

TEST_P(SpectrumAccuracy, EveryFusedSizeAndFormatWithRaggedFrameCounts) {
    for (std::size_t size = 64; size <= 16384; size *= 2) {
        check_fused_formats(device, size, size <= 512 ? 37 : 3);
    }
}

void check_all_types(const Device& device) {
    for (const std::string kind : {"c", "r"}) {
        for (const char* type : {"f32", "f64", "i32", "i16", "u32", "u16", "i8", "u8"}) {
            for (const char* order : {"_le", "_be"}) {
                const Format format = parse_format(kind + type + order);
                check(device, {.format = format, .fft_size = 128}, 5);
                check(device, {.format = format, .fft_size = 48}, 5);
                const Corrections swap{.swap_iq = format.is_complex};
                check(device, {.format = format, .fft_size = 128, .corrections = swap}, 2);
                check(device, {.format = format, .fft_size = 45, .corrections = swap}, 2);
            }
        }
    }
}

TEST_P(SpectrumAccuracy, AllSigmfTypes) {
    device.is_gpu() ? check_all_types(device)
                    : with_each_instruction_set([&] { check_all_types(device); });
}

TEST_P(SpectrumAccuracy, OtherSizes) {
    for (const std::size_t size : {2U, 3U, 5U, 32U, 61U, 1000U, 1009U, 20000U, 32768U, 65536U}) {
        check(device, {.format = Format::ci16, .fft_size = size}, 5);
        check(device, {.format = Format::rf32, .fft_size = size}, 5);
    }
}

TEST(SpectrumOnCpu, TakesTheWindowIntoAFirstPassOfEachRadix) {
    with_each_instruction_set([] {
        for (const std::size_t size :
             {216U, 288U, 392U, 400U, 432U, 784U, 800U, 864U, 1000U, 1144U, 1568U}) {
            for (const Format format : {Format::cf32, Format::ci16, Format::ci8, Format::cu8}) {
                check(Device::cpu(1), {.format = format, .fft_size = size}, 3);
            }
            check(Device::cpu(1), {.format = Format::rf32, .fft_size = 6 * size}, 3);
        }
    });
}

TEST_P(SpectrumAccuracy, SlowMoreFramesThanOneLaunchOrBatchTakes) {
    check(device, {.format = Format::ci16, .fft_size = 1024}, 5000);
    check(device, {.format = Format::cf64, .fft_size = 8192, .overlap = 0}, 300);
    check(device, {.format = Format::cu8, .fft_size = 6144}, 700);
    check(device, {.format = Format::ci8, .fft_size = 1 << 19}, 2);
    check(device, {.format = Format::cu8, .fft_size = 32768, .overlap = 0.9},
          device.is_gpu() ? 601 : 31);
}

TEST_P(SpectrumAccuracy, SlowTheLargestSize) {
    constexpr std::size_t size = SpectrumOptions::max_fft_size;
    std::vector<std::int8_t> samples(2 * size);
    for (std::size_t index = 0; index < size; ++index) {
        samples[2 * index + index % 2] =
            index % 4 < 2 ? 64 : -64;  // a tone at a quarter of the rate
    }
    Spectrum spectrum{device, {.format = Format::ci8, .fft_size = size, .traces = TraceSet::max}};
    spectrum.push(samples);
    const std::vector<double> max = spectrum.traces().max;
    EXPECT_NEAR(max[size * 3 / 4], 0.25, 1e-6);
    EXPECT_EQ(std::ranges::count_if(max, [](double power) { return power > 1e-12; }), 3);
}

TEST(CpuSpectrum, ThreadsShareEachOfAFewLongFrames) {
    const Device device = Device::cpu(8);
    check(device, {.format = parse_format("ci16_be"), .fft_size = 1 << 18}, 2);
    check(device, {.format = parse_format("cf64_be"), .fft_size = 1 << 18}, 2);
    check(device, {.format = Format::ri16, .fft_size = 1 << 19}, 2);
}

TEST(CpuSpectrum, EachInstructionSet) {
    with_each_instruction_set([] {
        for (const std::size_t size : {64U, 128U, 256U, 512U, 2048U, 60U}) {
            check_fused_formats(Device::cpu(1), size, 3);
        }
    });
}

/// The blocks of each launch wait for each other, so the launches must not share the card.
TEST_F(OnGpu, SlowLongSpectraOnSeveralStreamsAtOnce) {
    constexpr std::size_t size = 32768;
    std::vector<std::int8_t> samples(2 * 1024 * size);
    for (std::size_t index = 0; index < samples.size(); index += 2) {
        samples[index] = index % 4 == 0 ? 64 : -64;  // a tone at half the rate
    }
    const auto on_card = device.upload(std::span<const std::int8_t>{samples});
    std::vector<Spectrum> spectra;
    while (spectra.size() < 4) {
        spectra.emplace_back(device, SpectrumOptions{.format = Format::ci8, .fft_size = size});
    }
    for (int round = 0; round < 20; ++round) {
        std::ranges::for_each(spectra, [&](Spectrum& each) { each.push(on_card); });
    }
    for (Spectrum& spectrum : spectra) {
        const Levels levels = spectrum.levels();
        EXPECT_NEAR(levels.min[0], 0.25, 1e-6);
        EXPECT_EQ(std::ranges::count_if(levels.max, [](float power) { return power > 1e-12; }), 3);
    }
}

TEST_F(OnGpu, CardsWithLittleSharedMemoryStillTakeLongFrames) {
    const AsOldestCard oldest;
    check_fused_formats(device, 8192, 3);
    check(device, {.format = Format::ci16, .fft_size = 32768}, 3);
}

}  // namespace
}  // namespace twiddle::test::spectrum_reference_test
