// Spectra with known answers, and the behaviour of the class.
#include "twiddle/spectrum.hpp"

#include <limits>
#include <numbers>

#include "support/devices.hpp"
#include "support/reference.hpp"
#include "twiddle/error.hpp"

namespace twiddle::test::spectrum_test {
namespace {

using Complex = std::complex<float>;
using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

TWIDDLE_ON_EACH_DEVICE(Spectra);

constexpr double half_scale_db = -6.0206;

std::vector<Complex> tone(std::size_t count = 8192, double amplitude = 0.5,
                          double frequency = 0.125) {
    std::vector<Complex> samples;
    for (std::size_t index = 0; index < count; ++index) {
        samples.emplace_back(
            std::polar(amplitude, 2 * std::numbers::pi * frequency * static_cast<double>(index)));
    }
    return samples;
}

template <class Samples>
Traces traces_of(const Device& device, const SpectrumOptions& options, const Samples& samples) {
    Spectrum spectrum{device, options};
    spectrum.push(samples);
    return spectrum.traces();
}

void expect_same(const Traces& got, const Traces& expected) {
    EXPECT_EQ(got.frames, expected.frames);
    EXPECT_THAT(got.max, Pointwise(DoubleNear(1e-8), expected.max));
    EXPECT_THAT(got.mean, Pointwise(DoubleNear(1e-8), expected.mean));
    EXPECT_THAT(got.min, Pointwise(DoubleNear(1e-8), expected.min));
}

TEST_P(Spectra, AToneReadsItsPowerUnderEveryWindowAndSize) {
    for (const char* window :
         {"rect", "hann", "hamming", "blackman", "blackman-harris", "flattop", "kaiser:8.6"}) {
        for (const std::size_t size : {256U, 1024U, 4096U}) {
            const Traces traces =
                traces_of(device, {.fft_size = size, .window = parse_window(window)}, tone());
            const Peak peak = find_peaks(traces).at(0);
            EXPECT_EQ(peak.bin, size * 5 / 8) << window;
            EXPECT_EQ(peak.frequency, 0.125);
            EXPECT_NEAR(peak.level, half_scale_db, 1e-4) << window;
            EXPECT_EQ(traces.frames, 2 * 8192 / size - 1);
        }
    }
}

TEST_P(Spectra, SlowFourThousandFramesOfIntegers) {
    std::vector<std::int16_t> samples;
    for (const Complex value : tone(4096 * 1024, 10000, 100.0 / 1024)) {
        samples.push_back(static_cast<std::int16_t>(std::lround(value.real())));
        samples.push_back(static_cast<std::int16_t>(std::lround(value.imag())));
    }
    const Traces traces = traces_of(
        device,
        {.format = Format::ci16, .window = {Window::Kind::rect}, .overlap = 0, .sample_rate = 1024},
        samples);
    const Peak peak = find_peaks(traces).at(0);
    EXPECT_EQ(traces.frames, 4096);
    EXPECT_EQ(peak.bin, 612);
    EXPECT_EQ(peak.frequency, 100);
    EXPECT_NEAR(peak.level, -10.31, 0.005);
}

TEST_P(Spectra, CorrectionsUndoAnOffsetTwelveBitConverterThatSwapsIAndQ) {
    std::vector<std::int16_t> samples;
    for (const Complex value : tone(8000, 1024, 0.25)) {
        samples.push_back(static_cast<std::int16_t>(2048 + std::lround(value.imag())));
        samples.push_back(static_cast<std::int16_t>(2048 + std::lround(value.real())));
    }
    for (const std::size_t size : {1024U, 1000U}) {
        const Traces traces =
            traces_of(device,
                      {.format = Format::ci16,
                       .fft_size = size,
                       .window = {Window::Kind::rect},
                       .corrections = {.full_scale = 2048, .zero = 2048, .swap_iq = true}},
                      samples);
        std::vector<double> expected(size);
        expected[size * 3 / 4] = 0.25;
        EXPECT_THAT(traces.mean, Pointwise(DoubleNear(1e-6), expected)) << size;
    }
}

TEST_P(Spectra, TheMeanIsOfLinearPower) {
    Spectrum spectrum{device, {.overlap = 0}};
    spectrum.push(tone(1024));
    spectrum.push(tone(1024, 0.05));
    const Traces traces = spectrum.traces();
    EXPECT_NEAR(decibels(traces.max[640]), -6.02, 0.005);
    EXPECT_NEAR(decibels(traces.mean[640]), -8.99, 0.005);
    EXPECT_NEAR(decibels(traces.min[640]), -26.02, 0.005);
}

TEST_P(Spectra, ARareBurstShowsAtFullLevel) {
    std::vector<Complex> samples(1 << 20);
    std::ranges::copy(tone(2048), samples.begin() + 512100);
    const Traces traces = traces_of(device, {}, samples);
    EXPECT_NEAR(decibels(traces.max[640]), -6.02, 0.005);
    EXPECT_NEAR(decibels(traces.mean[640]), -33.62, 0.005);
    EXPECT_EQ(decibels(traces.min[640]), decibel_floor);
}

TEST_P(Spectra, RealInputDoublesAllButTheEnds) {
    std::vector<float> samples;
    for (const Complex value : tone(8192, 0.5, 100.0 / 1024)) {
        samples.push_back(0.25F + value.real());
    }
    const Traces traces = traces_of(device, {.format = Format::rf32}, samples);
    ASSERT_EQ(traces.mean.size(), 513);
    EXPECT_NEAR(traces.mean[0], 0.0625, 1e-7);
    EXPECT_NEAR(traces.mean[1], 0.03125, 1e-7);
    EXPECT_NEAR(traces.mean[100], 0.125, 1e-7);

    const Traces odd =
        traces_of(device, {.format = Format::rf32, .fft_size = 5, .window = {Window::Kind::rect}},
                  std::vector<float>{1, 0, -2, 4, 3});
    EXPECT_THAT(odd.mean, Pointwise(DoubleNear(1e-5), {1.44, 3.26387, 1.29613}));
}

TEST_P(Spectra, UnsignedBytesAreCentredOn127AndAHalf) {
    std::vector<std::uint8_t> samples;
    for (std::size_t index = 0; index < 10000; ++index) {
        samples.insert(samples.end(), 2, index % 5 < 3 ? 127 : 128);
    }
    const Traces traces = traces_of(device, {.format = Format::cu8, .fft_size = 1000}, samples);
    EXPECT_NEAR(decibels(traces.mean[500]), -59.13, 0.005);
}

TEST_P(Spectra, DensityIsPowerOverTheResolutionBandwidth) {
    const Traces traces =
        traces_of(device, {.scale = Scale::density, .sample_rate = 2e6, .center = 1e9}, tone());
    EXPECT_NEAR(traces.resolution_bandwidth, 1.5 * 2e6 / 1024, 1e-6);
    EXPECT_NEAR(traces.max[640] * traces.resolution_bandwidth, 0.25, 1e-6);
    EXPECT_EQ(traces.frequency[640], 1e9 + 250e3);
}

TEST_P(Spectra, AFloatTonesSpursAreUnder120Decibels) {
    for (std::size_t size = 64; size <= 16384; size *= 2) {
        const std::size_t bin = size / 3;
        const Traces traces =
            traces_of(device, {.fft_size = size},
                      tone(4 * size, 1, static_cast<double>(bin) / static_cast<double>(size)));
        std::vector<double> rest = traces.max;
        std::fill_n(&rest[size / 2 + bin - 1], 3, 0);
        EXPECT_LT(decibels(std::ranges::max(rest)), -120) << size;
    }
}

TEST_P(Spectra, PiecesOfAnySizeFromHostOrDeviceGiveTheSameFrames) {
    const auto samples = random_values<Complex>(8192 + 77, 1);
    const auto on_device = device.upload(std::span{samples});
    for (const std::size_t size : {1024U, 1000U}) {
        const SpectrumOptions options{.fft_size = size, .overlap = 0.3};
        const Traces expected = traces_of(device, options, samples);
        for (const std::size_t piece : {1U, 7U, 1023U, 4097U}) {
            Spectrum spectrum{device, options};
            for (std::size_t first = 0; first < samples.size(); first += piece) {
                const std::size_t count = std::min(piece, samples.size() - first);
                if (first / piece % 100 == 1) {
                    spectrum.push(on_device.rows(first, count));
                } else {
                    spectrum.push(std::span{samples}.subspan(first, count));
                }
            }
            expect_same(spectrum.traces(), expected);
            EXPECT_EQ(spectrum.traces().unused_samples, (samples.size() - size) % options.hop());
        }
    }
}

TEST_P(Spectra, APieceMayEndInsideASample) {
    const auto samples = random_values<Complex>(100000, 2);
    const auto bytes = std::as_bytes(std::span{samples});
    const auto shifted = device.upload(bytes.subspan(3003));
    Spectrum spectrum{device, {}};
    spectrum.push(bytes.first(3003));
    EXPECT_EQ(spectrum.traces().frames, 0);
    spectrum.push(shifted);
    expect_same(spectrum.traces(), traces_of(device, {}, samples));
}

TEST_P(Spectra, FramesWithANanOrAnInfinityAreLeftOutAndCounted) {
    for (const Format format : {Format::cf32, Format::rf32}) {
        for (const std::size_t size : {64U, 2048U, 100U, 75U, 61U}) {
            const std::size_t frame = size * format.components();
            const SpectrumOptions options{.format = format, .fft_size = size, .overlap = 0};
            std::vector<float> numbers = random_values<float>(6 * frame, 3);
            std::vector<float> clean(numbers.begin(),
                                     numbers.begin() + static_cast<std::ptrdiff_t>(frame));
            clean.insert(clean.end(), &numbers[3 * frame], &numbers[5 * frame]);
            numbers[frame] = std::numeric_limits<float>::infinity();
            numbers[2 * frame + 7] = std::numeric_limits<float>::quiet_NaN();
            numbers.back() = -std::numeric_limits<float>::infinity();
            const Traces traces = traces_of(device, options, numbers);
            EXPECT_EQ(traces.skipped_frames, 3) << size;
            expect_same(traces, traces_of(device, options, clean));
        }
    }
}

TEST_P(Spectra, SlowTheMeanDoesNotStallAfter2To24Frames) {
    const auto samples = device.upload(std::span<const Complex>{tone(1 << 20)});
    Spectrum spectrum{device, {.fft_size = 64, .overlap = 63.0 / 64}};
    for (int round = 0; round < 17; ++round) {
        spectrum.push(samples);
    }
    // The silence keeps the minimum from propping the mean up.
    spectrum.push(std::vector<Complex>(64));
    const Traces traces = spectrum.traces();
    EXPECT_GT(traces.frames, 1 << 24);
    EXPECT_NEAR(traces.mean[40], 0.25, 0.25e-5);
}

TEST_P(Spectra, ResetForgetsFramesAndTheRemainder) {
    Spectrum spectrum{device, {}};
    spectrum.push(random_values<Complex>(5000, 4));
    spectrum.reset();
    EXPECT_THAT(spectrum.traces().max, testing::Each(0.0));
    spectrum.push(tone());
    expect_same(spectrum.traces(), traces_of(device, {}, tone()));
}

TEST_P(Spectra, MergingTwoHalvesGivesTheWhole) {
    const auto samples = random_values<Complex>(8192, 5);
    Spectrum first{device, {.overlap = 0}};
    Spectrum second{Device::cpu(), {.overlap = 0}};
    first.push(std::span{samples}.first(3072));
    second.push(std::span{samples}.subspan(3072));
    first.merge(second);
    expect_same(first.traces(), traces_of(device, {.overlap = 0}, samples));

    Spectrum other{device, {.fft_size = 512}};
    EXPECT_THAT(error_from<ArgumentError>([&] { first.merge(other); }), HasSubstr("FFT size"));
}

TEST_P(Spectra, BadOptionsAndTypesAreNamed) {
    const auto refusal = [&](const SpectrumOptions& options) {
        return error_from<ArgumentError>([&] { Spectrum{device, options}; });
    };
    EXPECT_THAT(refusal({.fft_size = 1}), HasSubstr("FFT size"));
    EXPECT_THAT(refusal({.fft_size = (1 << 24) + 1}), HasSubstr("FFT size"));
    EXPECT_THAT(refusal({.overlap = 1}), HasSubstr("overlap"));
    EXPECT_THAT(refusal({.sample_rate = -1}), HasSubstr("sample rate"));
    EXPECT_THAT(
        error_from<ArgumentError>([&] { traces_of(device, {.format = Format::ci16}, tone()); }),
        HasSubstr("takes ci16_le but was given an array of cf32_le"));
}

TEST(Peaks, MustStandOverTheirValleys) {
    Traces traces;
    traces.max = {1, 100, 80, 90, 1, 1, 10, 10, 1, 2};
    traces.frequency = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    const std::vector<Peak> peaks = find_peaks(traces);
    ASSERT_EQ(peaks.size(), 2);
    EXPECT_EQ(peaks[0].bin, 1);
    EXPECT_EQ(peaks[0].level, 20);
    EXPECT_EQ(peaks[1].bin, 6);
}

}  // namespace
}  // namespace twiddle::test::spectrum_test
