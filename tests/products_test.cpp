// Waterfalls, persistence, the times of maxima, and what is measured from a spectrum.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "support/devices.hpp"
#include "twiddle/twiddle.hpp"

namespace twiddle::test::products_test {
namespace {

using Sample = std::complex<double>;

TWIDDLE_ON_EACH_DEVICE(SpectrumProducts);

constexpr ProductOptions everything{WaterfallOptions{.rows = 6}, PersistenceOptions{}, true};

std::vector<std::byte> make_samples(const Signal& signal, Format format, std::size_t count) {
    std::vector<std::byte> bytes(count * format.sample_bytes());
    generate(signal, format, 0, bytes);
    return bytes;
}

/// The level of one bin in each frame of the last channel, by a direct sum.
std::vector<double> levels_of(std::span<const std::byte> bytes, const SpectrumOptions& options,
                              std::size_t index) {
    const std::size_t size = options.fft_size;
    const std::size_t parts = options.format.components();
    const std::size_t stride = parts * options.channels;
    std::vector<double> numbers(bytes.size() / options.format.component_bytes());
    decode_samples(options.format, bytes, numbers);
    const std::size_t bin = parts == 2 ? (index + size - size / 2) % size : index;
    std::vector<Sample> weights;
    for (std::size_t time = 0; time < size; ++time) {
        const double turn = 2 * std::numbers::pi / static_cast<double>(size);
        weights.push_back(
            std::polar((1 - std::cos(turn * static_cast<double>(time))) / static_cast<double>(size),
                       -turn * static_cast<double>(time * bin % size)));
    }
    std::vector<double> levels;
    for (std::size_t start = 0; start + size <= numbers.size() / stride; start += options.hop()) {
        Sample sum;
        Sample mean;
        for (std::size_t time = 0; time < size; ++time) {
            const double* const stored = &numbers[(start + time + 1) * stride - parts];
            const Sample sample{stored[0], parts == 2 ? stored[1] : 0};
            sum += weights[time] * sample;
            mean += sample / static_cast<double>(size);
        }
        sum -= options.detrend ? mean * std::reduce(weights.begin(), weights.end()) : 0;
        levels.push_back(std::norm(sum) * (parts == 1 && bin != 0 && 2 * bin != size ? 2 : 1));
    }
    return levels;
}

void expect_rows(const Waterfall& waterfall, std::size_t index, std::span<const double> levels,
                 std::size_t hop) {
    // A bin far under the tone also has the rounding of the tone's own sums, which is one float's
    // step.
    constexpr double rounding = 1.5e-8;
    const double highest = std::ranges::max(levels);
    const double tolerance = std::max(1e-4 * highest, 2 * rounding * std::sqrt(highest));
    ASSERT_EQ(waterfall.first_sample.back(), levels.size() * hop);
    for (std::size_t row = 0; row < waterfall.rows(); ++row) {
        const auto own = levels.subspan(waterfall.first_sample[row] / hop, waterfall.frames[row]);
        ASSERT_EQ(own.size() * hop, waterfall.first_sample[row + 1] - waterfall.first_sample[row]);
        const std::size_t cell = row * waterfall.columns() + index;
        EXPECT_NEAR(waterfall.max[cell], std::ranges::max(own), tolerance);
        EXPECT_NEAR(waterfall.mean[cell],
                    std::reduce(own.begin(), own.end()) / static_cast<double>(own.size()),
                    tolerance);
    }
}

/// A frame within rounding of an edge may be counted on either side of it.
void expect_counts(const Persistence& persistence, std::size_t index,
                   std::span<const double> levels) {
    std::int64_t counted = 0;
    for (std::size_t level = persistence.levels; level-- > 0;) {
        counted += static_cast<std::int64_t>(persistence.counts[level * persistence.bins + index]);
        const double edge =
            level == 0
                ? 0
                : std::pow(10,
                           (persistence.low + persistence.step * static_cast<double>(level)) / 20);
        const auto over = [&](double slack) {
            return std::ranges::count_if(levels, [&](double power) {
                return std::sqrt(power) >= edge * (1 + 100 * slack) + (level == 0 ? 0 : slack);
            });
        };
        ASSERT_LE(counted, over(-2e-7)) << "level " << level;
        ASSERT_GE(counted, over(2e-7)) << "level " << level;
    }
}

void expect_the_same(const Levels& levels, const Products& products) {
    const auto rounded = [](const std::vector<double>& all) {
        return std::vector<float>(all.begin(), all.end());
    };
    const Waterfall& waterfall = products.waterfall;
    EXPECT_TRUE(std::ranges::equal(levels.waterfall_max, rounded(waterfall.max)));
    EXPECT_TRUE(std::ranges::equal(levels.waterfall_mean, rounded(waterfall.mean)));
    EXPECT_TRUE(std::ranges::equal(levels.max_sample, products.max_sample));
    EXPECT_TRUE(std::ranges::equal(levels.row_frames, waterfall.frames));
    EXPECT_EQ(levels.first_sample, waterfall.first_sample);
    EXPECT_EQ(levels.columns, waterfall.columns());
}

void check(const Device& device, const SpectrumOptions& options, std::size_t frames) {
    SCOPED_TRACE(to_string(options.format) + " " + std::to_string(options.fft_size));
    const std::size_t samples = options.fft_size + (frames - 1) * options.hop();
    const std::size_t channels = options.channels;
    const Signal signal{{{0.25, 0.3, 0, channels * samples / 3, 2 * channels * options.fft_size}},
                        0.01};
    const std::vector<std::byte> bytes = make_samples(signal, options.format, channels * samples);
    Spectrum spectrum{device, options, everything};
    spectrum.push(std::span{bytes}.first(bytes.size() / 2));
    spectrum.reset();
    spectrum.push(std::span{bytes}.first(bytes.size() / 3 + 1));
    static_cast<void>(spectrum.products());
    spectrum.push(std::span{bytes}.subspan(bytes.size() / 3 + 1));
    const Traces traces = spectrum.traces_of(channels - 1);
    const Products products = spectrum.products_of(channels - 1);
    const Levels floats = spectrum.levels(channels - 1);
    spectrum.reset();
    expect_the_same(floats, products);
    EXPECT_THAT(products.waterfall.rows(), testing::AllOf(testing::Ge(3), testing::Le(6)));
    const std::size_t bins = traces.max.size();
    for (const std::size_t index :
         {std::size_t{0}, std::size_t{1}, bins / 2, bins * 3 / 4, bins - 1}) {
        SCOPED_TRACE(index);
        const std::vector<double> levels = levels_of(bytes, options, index);
        const double max = std::ranges::max(levels);
        // No bin's amplitude can be asked to be better than half a float step of the tone's.
        const double tolerance = std::max(1e-4 * max, 2 * std::sqrt(max) * 0.25 * 0x1p-24);
        EXPECT_NEAR(traces.max[index], max, tolerance);
        EXPECT_NEAR(traces.min[index], std::ranges::min(levels), tolerance);
        EXPECT_NEAR(traces.mean[index],
                    std::reduce(levels.begin(), levels.end()) / static_cast<double>(frames),
                    tolerance);
        EXPECT_NEAR(levels.at(products.max_sample[index] / options.hop()), max, tolerance);
        expect_rows(products.waterfall, index, levels, options.hop());
        expect_counts(products.persistence, index, levels);
    }
}

TEST_P(SpectrumProducts, EachSizeEqualsADirectSum) {
    for (const std::size_t size :
         {8U, 64U, 128U, 256U, 512U, 1024U, 2048U, 4096U, 8192U, 16384U, 32768U, 301U}) {
        check(device, {.format = Format::ci16, .fft_size = size}, size <= 1024 ? 75 : 11);
    }
}

TEST_P(SpectrumProducts, EachKindOfSampleEqualsADirectSum) {
    for (const char* const format : {"cf32", "cu8", "ci8", "ri16", "rf32", "ci32_be", "rf64"}) {
        check(device, {.format = parse_format(format), .fft_size = 256, .overlap = 0.3}, 37);
    }
    check(device, {.format = Format::rf32, .fft_size = 75}, 37);
    check(device, {.format = Format::rf32, .fft_size = 2048}, 9);
}

TEST_P(SpectrumProducts, InterleavedChannelsEqualADirectSum) {
    check(device, {.format = Format::ci16, .fft_size = 256, .channels = 5}, 75);
    check(device, {.format = Format::ri16, .fft_size = 40000, .detrend = true, .channels = 3}, 7);
}

TEST_P(SpectrumProducts, EachChannelSkipsItsOwnFrames) {
    for (const std::size_t size : {16U, 20000U}) {
        std::vector<std::complex<float>> samples(3 * 9 * size, 0.5);
        samples[3 * size + 1] = samples[3 * 4 * size + 1] = samples[3 * 8 * size + 2] = NAN;
        Spectrum spectrum{device, {.fft_size = size, .overlap = 0, .channels = 3}};
        Spectrum twice{device, spectrum.options()};
        spectrum.push(samples);
        twice.push(samples);
        twice.merge(spectrum);
        for (const auto& [channel, skipped] : {std::pair{0U, 0U}, {1U, 2U}, {2U, 1U}}) {
            EXPECT_EQ(spectrum.traces_of(channel).skipped_frames, skipped);
            const Levels levels = twice.levels(channel);
            EXPECT_EQ(levels.frames, 2 * (9 - skipped));
            EXPECT_NEAR(levels.mean[size / 2], 0.25, 1e-6);
        }
        EXPECT_THAT(error_from<ArgumentError>([&] { (void)spectrum.levels(3); }),
                    testing::HasSubstr("no channel 3"));
    }
}

TEST_P(SpectrumProducts, DetrendedFramesEqualADirectSum) {
    for (const std::size_t size : {64U, 1024U, 4096U, 301U}) {
        for (const Format format : {Format::ci16, Format::rf32}) {
            check(device, {.format = format, .fft_size = size, .detrend = true}, 11);
        }
    }
}

TEST_P(SpectrumProducts, DetrendingAloneTakesOffAnOffsetAndLeavesATone) {
    for (const std::size_t size : {256U, 2048U, 120U}) {
        Spectrum spectrum{device, {.fft_size = size, .detrend = true}};
        spectrum.push(make_samples({{{0, 3}, {-0.125, 0.5}}}, Format::cf32, 9 * size));
        const Traces traces = spectrum.traces();
        EXPECT_LT(traces.max[size / 2], 1e-10);
        EXPECT_NEAR(traces.mean[size * 3 / 8], 0.25, 1e-5);
    }
}

TEST_P(SpectrumProducts, SlowManyFramesEqualADirectSum) {
    check(device, {.format = Format::ci16, .fft_size = 64, .overlap = 0.9}, 200'001);
    check(device, {.format = Format::cf32, .fft_size = 1024}, 5001);
    // Two channels put the tone at half the rate. At an even size the CPU's last pass then forms
    // the quiet bin 0 as a difference of the tone's halves, and one rounding exceeds the tolerance.
    const std::size_t size = device.is_gpu() ? 20000 : 21875;
    check(device, {.format = Format::ci16, .fft_size = size, .overlap = 0.9, .channels = 2},
          device.is_gpu() ? 701 : 21);
}

TEST_F(OnGpu, TheOldestCardMakesTheSameProducts) {
    const AsOldestCard oldest;
    for (const std::size_t size : {256U, 1024U, 4096U}) {
        check(device, {.format = Format::ci16, .fft_size = size}, 21);
    }
}

TEST_P(SpectrumProducts, SkippedFramesAreInNone) {
    for (const std::size_t size : {128U, 100U}) {
        std::vector<std::complex<float>> samples(20 * size, 0.5);
        samples[3 * size] = samples[19 * size + 5] = NAN;
        Spectrum spectrum{device,
                          {.fft_size = size, .overlap = 0},
                          {WaterfallOptions{20, 30}, PersistenceOptions{}}};
        spectrum.push(samples);
        const auto [waterfall, persistence, max_sample] = spectrum.products();
        EXPECT_EQ(std::reduce(persistence.counts.begin(), persistence.counts.end()), 18 * size);
        EXPECT_EQ(occupancy(persistence, -7)[size / 2], 1);
        EXPECT_EQ(occupancy(persistence, -6)[size / 2], 0);
        ASSERT_EQ(waterfall.columns(), size == 128 ? 16 : 25);
        for (std::size_t row = 0; row < 20; ++row) {
            const bool is_skipped = row == 3 || row == 19;
            EXPECT_EQ(waterfall.frames.at(row), is_skipped ? 0 : 1);
            EXPECT_NEAR(waterfall.max[row * waterfall.columns() + waterfall.columns() / 2],
                        is_skipped ? 0 : 0.25, 1e-6);
        }
    }
}

TEST_P(SpectrumProducts, SlowOneFrameInABillionSamplesShowsAtFullLevelAndOnTime) {
    constexpr std::size_t block = 1 << 24;
    constexpr std::size_t burst_at = 41 * block + 7777 * 1024;
    std::vector<std::byte> bytes = make_samples({{}, 0.02}, Format::ci8, block);
    const auto noise = device.upload(std::span{bytes});
    generate({{{0.125, 0.5}}}, Format::ci8, 0,
             std::span{bytes}.subspan(2 * (burst_at % block), 2048));
    Spectrum spectrum{device, {.format = Format::ci8, .overlap = 0}, {WaterfallOptions{}}};
    for (std::size_t first = 0; first < 1'000'000'000; first += block) {
        first / block == burst_at / block ? spectrum.push(bytes) : spectrum.push(noise);
    }
    const Products products = spectrum.products();
    EXPECT_EQ(products.max_sample[640], burst_at);
    const std::vector<Burst> bursts = find_bursts(spectrum.traces(), products.waterfall);
    ASSERT_EQ(bursts.size(), 1);
    EXPECT_NEAR(bursts[0].level, -6.02, 0.05);
    EXPECT_LT(burst_at - bursts[0].first_sample, bursts[0].samples);
    EXPECT_EQ(bursts[0].samples, 2048 * 1024);
    EXPECT_NEAR(bursts[0].band.low, 0.125, 2.0 / 1024);
}

TEST_P(SpectrumProducts, WrongOptionsAreRefused) {
    EXPECT_THROW((Spectrum{device, {}, {WaterfallOptions{0}}}), ArgumentError);
    EXPECT_THROW((Spectrum{device, {}, {WaterfallOptions{std::size_t{1} << 60}}}), ArgumentError);
    EXPECT_THROW((Spectrum{device, {}, {.persistence = PersistenceOptions{.step = 0}}}),
                 ArgumentError);
    EXPECT_THROW((Spectrum{device, {.channels = 0}}), ArgumentError);
    EXPECT_THROW((Spectrum{device, {.channels = 16385}}), ArgumentError);
    Spectrum timed{device, {}, {.max_time = true}};
    Spectrum plain{device, {}};
    EXPECT_THROW(timed.merge(plain), ArgumentError);
    EXPECT_TRUE(plain.products().max_sample.empty());
}

Traces traces_of(const Signal& signal, const SpectrumOptions& options, std::size_t samples) {
    Spectrum spectrum{Device::cpu(1), options};
    spectrum.push(make_samples(signal, options.format, samples));
    return spectrum.traces();
}

TEST(Measure, APeakBetweenBinsHasTheTonesFrequencyAndLevel) {
    for (const char* const window :
         {"rect", "hann", "hamming", "blackman-harris", "flattop", "kaiser:7"}) {
        for (const double bin : {100.0, 100.13, 100.49, -77.3}) {
            const Peak peak =
                find_peaks(traces_of({{{bin / 1024, 0.5}}}, {.window = parse_window(window)}, 4096))
                    .at(0);
            EXPECT_NEAR(peak.frequency * 1024, bin, 0.003) << window;
            EXPECT_NEAR(peak.level, -6.0206, 0.02) << window;
        }
    }
}

TEST(Measure, PeaksKeepTheirSpacingAndKnowTheirHeight) {
    const Traces traces =
        traces_of({{{0.125, 0.5}, {0.135, 0.2}, {-0.25, 0.1}}, 0.001}, {}, 1 << 18);
    EXPECT_EQ(find_peaks(traces, {.count = 2}).at(1).bin, 650);
    const std::vector<Peak> apart = find_peaks(traces, {.count = 2, .spacing = 0.02});
    EXPECT_EQ(apart.at(1).bin, 256);
    EXPECT_NEAR(apart[1].height, decibels(0.01 / (1e-6 * 1.5 / 1024)), 0.1);
}

TEST(Measure, NoiseAndPowerDoNotDependOnTheWindowOrTheScale) {
    for (const Scale scale : {Scale::power, Scale::density}) {
        for (const char* const window : {"hann", "flattop"}) {
            const SpectrumOptions options{.window = parse_window(window),
                                          .scale = scale,
                                          .sample_rate = 1e6,
                                          .calibration = 30};
            const Traces traces = traces_of({{{0.1003, 0.5}}, 0.01}, options, 1 << 18);
            EXPECT_NEAR(decibels(noise_density(traces)), -40 - 60 + 30, 0.05);
            EXPECT_NEAR(decibels(band_power(traces, {90e3, 110e3})), -6.0206 + 30, 0.01);
            EXPECT_NEAR(decibels(band_power(traces, {-400e3, -150e3})), -46.02 + 30, 0.1);
            const Band occupied = occupied_band(traces, {-400e3, 0});
            EXPECT_NEAR(occupied.low, -398e3, 300);
            EXPECT_NEAR(occupied.high, -2e3, 300);
        }
    }
    EXPECT_NEAR(decibels(noise_density(traces_of({{}, 0.1}, {.fft_size = 65536}, 65536))), -20,
                0.15);
}

}  // namespace
}  // namespace twiddle::test::products_test
