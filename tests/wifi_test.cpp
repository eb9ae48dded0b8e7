#include "twiddle/wifi.hpp"

#include <algorithm>
#include <fstream>
#include <numbers>
#include <random>

#include "support/devices.hpp"
#include "wifi/viterbi.hpp"

namespace twiddle::test {
namespace {

using wifi::Bits;
using wifi::Sample;
using Samples = std::vector<Sample>;
using Bytes = std::vector<std::uint8_t>;

constexpr double pi = std::numbers::pi;

/// The worked example in Annex G of the standard, by the numbers of its tables.
class AnnexG : public testing::Test {
protected:
    void SetUp() override {
        const char* const data = std::getenv("TWIDDLE_TEST_DATA");
        if (data == nullptr) {
            GTEST_SKIP() << "TWIDDLE_TEST_DATA is not set";
        }
        folder_ = std::string{data} + "/wifi/annex_g/G";
    }

    [[nodiscard]] Bytes bytes(const std::string& table) const {
        std::string digits;
        std::ifstream{folder_ + table + ".hex"} >> digits;
        Bytes result;
        for (std::size_t index = 0; index < digits.size(); index += 2) {
            result.push_back(
                static_cast<std::uint8_t>(std::stoi(digits.substr(index, 2), nullptr, 16)));
        }
        return result;
    }

    [[nodiscard]] Bits bits(const std::string& table) const {
        Bits result;
        for (const std::uint8_t byte : bytes(table)) {
            for (int bit = 7; bit >= 0; --bit) {
                result.push_back(byte >> bit & 1);
            }
        }
        return result;
    }

    [[nodiscard]] Samples numbers(const std::string& table) const {
        std::ifstream file{folder_ + table + ".txt"};
        Samples result;
        for (float re = 0, im = 0; file >> re >> im;) {
            result.emplace_back(re, im);
        }
        return result;
    }

    /// The tables have three decimals. A part's two edges are shared with its neighbours.
    void expect_table(const std::string& table, std::span<const Sample> got,
                      std::size_t edge = 0) const {
        const Samples expected = numbers(table);
        ASSERT_EQ(got.size(), expected.size()) << table;
        for (std::size_t index = edge; index + edge < got.size(); ++index) {
            EXPECT_LT(std::abs(got[index] - expected[index]), 1e-3) << table << " at " << index;
        }
    }

private:
    std::string folder_;
};

Samples carriers_of(std::span<const Sample> body) {
    Samples bins(64);
    for (std::size_t index = 0; index < 64 * 64; ++index) {
        const std::size_t bin = index / 64;
        bins[bin] += body[index % 64] *
                     Sample{std::polar(1.0, -2 * pi * static_cast<double>(bin * index % 64) / 64)};
    }
    return bins;
}

TEST_F(AnnexG, TheBitsOfEachStage) {
    const auto first = [](const Bits& all, int count) {
        return Bits(all.begin(), all.begin() + count);
    };
    const auto last = [](const Bits& all, int count) { return Bits(all.end() - count, all.end()); };
    const wifi::Rate& rate = wifi::rates[5];
    const Bits signal = wifi::signal_field({5, 100});
    EXPECT_EQ(signal, bits("07"));
    EXPECT_EQ(wifi::encoded(signal), bits("08"));
    EXPECT_EQ(wifi::arranged(wifi::encoded(signal), wifi::rates[0]), bits("09"));
    const Bits plain = wifi::data_field(bytes("01"), rate);
    EXPECT_EQ(first(plain, 144), bits("13"));
    EXPECT_EQ(last(plain, 144), bits("14"));
    const Bits scrambled = wifi::scrambled(plain, 0b1011101, 100);
    EXPECT_EQ(first(scrambled, 144), bits("16"));
    EXPECT_EQ(last(scrambled, 144), bits("17"));
    const Bits coded = wifi::encoded(scrambled);
    std::vector<std::uint16_t> kept = rate.places();
    std::ranges::sort(kept);
    Bits punctured;
    std::ranges::transform(kept, std::back_inserter(punctured),
                           [&](std::size_t place) { return coded[place]; });
    EXPECT_EQ(punctured, bits("18"));
    EXPECT_EQ(first(wifi::arranged(coded, rate), 192), bits("21"));
}

TEST_F(AnnexG, TheCarriersAndTheSamples) {
    const Samples frame = make_wifi_frame(bytes("01"), {.mbps = 36, .has_fcs = true});
    expect_table("02", wifi::short_training());
    expect_table("03", wifi::to_samples(wifi::short_training()));
    expect_table("04", std::span{frame}.subspan(0, 161), 1);
    expect_table("05", wifi::long_training());
    expect_table("06", std::span{frame}.subspan(160, 161), 1);
    expect_table("11", carriers_of(std::span{frame}.subspan(336)));
    expect_table("12", std::span{frame}.subspan(320, 81), 1);
    expect_table("22", carriers_of(std::span{frame}.subspan(416)));
    expect_table("24", frame);
}

std::vector<WifiFrame> receive(std::span<const Sample> samples, std::size_t piece = 1 << 30,
                               unsigned threads = 1) {
    WifiReceiver receiver{{.threads = threads}};
    std::vector<WifiFrame> frames;
    for (std::size_t first = 0; first < samples.size(); first += piece) {
        std::ranges::copy(
            receiver.push(samples.subspan(first, std::min(piece, samples.size() - first))),
            std::back_inserter(frames));
    }
    std::ranges::copy(receiver.finish(), std::back_inserter(frames));
    return frames;
}

TEST_F(AnnexG, ItsWaveformGivesItsMessageAndItsMisprintedCheckFails) {
    const std::vector<WifiFrame> frames = receive(numbers("24"));
    ASSERT_EQ(frames.size(), 1);
    EXPECT_EQ(frames[0].psdu, bytes("01"));
    EXPECT_EQ(frames[0].status, WifiStatus::bad_check);
}

TEST(WifiViterbi, CorrectsErrorsAndErasuresOnEachInstructionSet) {
    std::mt19937 random{1};
    Bits sent(5000);
    std::generate_n(sent.begin(), sent.size() - 6, [&] { return random() % 2; });
    std::vector<std::int16_t> soft;
    for (const std::uint8_t bit : wifi::encoded(sent)) {
        const int sign = soft.size() % 29 == 0 ? -1 : soft.size() % 7 == 0 ? 0 : 1;
        soft.push_back(
            static_cast<std::int16_t>(sign * (bit != 0 ? wifi::max_soft : -wifi::max_soft)));
    }
    with_each_instruction_set([&] { EXPECT_EQ(wifi::viterbi(soft), sent); });
}

struct Air {
    double snr = 40;
    double offset = 0;  // hertz
    double ppm = 0;
    double dc = 0;  // over the signal's RMS
    double gain = 1;
    std::vector<std::complex<double>> echoes{1};
};

/// As a receiver with another clock sees it, by interpolation with a windowed sinc.
Samples resampled(const Samples& samples, double ppm) {
    constexpr int side = 16;
    Samples result(samples.size());
    for (std::size_t index = side; index + 2 * side < samples.size(); ++index) {
        const double time = static_cast<double>(index) * (1 + 1e-6 * ppm) + 1e-9;
        for (auto near = static_cast<std::size_t>(time + 1) - side;
             near <= static_cast<std::size_t>(time) + side; ++near) {
            const double angle = pi * (time - static_cast<double>(near));
            result[index] += samples[near] * static_cast<float>(std::sin(angle) / angle *
                                                                (1 + std::cos(angle / side)) / 2);
        }
    }
    return result;
}

Samples through(const Air& air, Samples samples, std::mt19937& random) {
    constexpr double rms = 0.11267;
    samples = air.ppm != 0 ? resampled(samples, air.ppm) : samples;
    std::normal_distribution noise{0.0, rms * std::pow(10, -air.snr / 20) / std::numbers::sqrt2};
    Samples result;
    for (std::size_t index = 0; index < samples.size(); ++index) {
        std::complex<double> sum;
        for (std::size_t delay = 0; delay < std::min(air.echoes.size(), index + 1); ++delay) {
            sum += air.echoes[delay] * std::complex<double>{samples[index - delay]};
        }
        sum *= std::polar(1.0, 2 * pi * air.offset / 20e6 * static_cast<double>(index));
        result.emplace_back(air.gain * (sum + std::complex{noise(random), noise(random)} +
                                        std::polar(air.dc * rms, 1.0)));
    }
    return result;
}

/// How many of so many frames come back whole and in their place.
int count_good(const Air& air, unsigned mbps, std::size_t length, int count) {
    std::mt19937 random{mbps};
    int good = 0;
    for (int trial = 0; trial < count; ++trial) {
        Bytes bytes(length - 4);
        std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random()); });
        const std::size_t start = 100 + random() % 200;
        Samples samples(start);
        std::ranges::copy(make_wifi_frame(bytes, {mbps, static_cast<unsigned>(1 + random() % 127)}),
                          std::back_inserter(samples));
        samples.resize(samples.size() + 100);
        const std::vector<WifiFrame> frames = receive(through(air, samples, random));
        if (frames.size() == 1 && frames[0].status == WifiStatus::ok) {
            EXPECT_TRUE(std::ranges::equal(std::span{frames[0].psdu}.first(bytes.size()), bytes));
            EXPECT_NEAR(static_cast<double>(frames[0].start), static_cast<double>(start), 3);
            EXPECT_NEAR(frames[0].offset, air.offset, 2000);
            EXPECT_EQ(frames[0].mbps, mbps);
            ++good;
        }
    }
    return good;
}

TEST(WifiReceiver, SlowSensitivity) {
    for (const auto& [mbps, snr] : {std::pair{6U, 4.0}, {24, 12}, {54, 22}}) {
        EXPECT_EQ(count_good({snr}, mbps, 1000, 20), 20) << mbps;
    }
}

TEST(WifiReceiver, EveryRateThroughOffsetsDcGainsAndEchoes) {
    for (const wifi::Rate& rate : wifi::rates) {
        for (const Air& air : {Air{28, 600e3},
                               {28, -600e3},
                               {28, -451e3, 0, 3.55},
                               {28, 9e3, 0, 3.55},
                               {28, 197e3, 0, 0, 1e-9},
                               {28, 0, 0, 0, 1e9},
                               {.snr = 32, .echoes = {0.5, 0, {0, 0.7}, 0.3, 0, 0, {-0.2, 0.2}}}}) {
            EXPECT_EQ(count_good(air, rate.mbps, 200, 2), 2)
                << rate.mbps << " Mbit/s at " << air.offset << " Hz";
        }
    }
}

TEST(WifiReceiver, SlowLongFramesFromAnotherClock) {
    for (const double ppm : {-40, 40, 80}) {
        for (const auto& [mbps, snr] : {std::pair{6U, 8.0}, {24, 16}, {54, 26}}) {
            EXPECT_EQ(count_good({snr, 5e3 * ppm, ppm}, mbps, 4000, 2), 2) << mbps << " at " << ppm;
        }
    }
}

TEST(WifiReceiver, ItMeasuresTheNoise) {
    std::mt19937 random{1};
    const WifiFrame frame = receive(through({20}, make_wifi_frame(Bytes(500), {12}), random)).at(0);
    EXPECT_NEAR(frame.snr, 20, 1.5);
    // The channel's estimate adds half as much again.
    EXPECT_NEAR(frame.evm, std::sqrt(0.01 * 52 / 64 * 1.5), 0.015);
}

TEST(WifiReceiver, EveryShortLengthAndTheLongest) {
    for (std::size_t length = 0; length <= 41; ++length) {
        const Bytes bytes(length == 41 ? 4095 : length, 0xA5);
        const auto frames =
            receive(make_wifi_frame(bytes, {wifi::rates[length % 8].mbps, 1, true}));
        ASSERT_EQ(frames.size(), 1);
        EXPECT_EQ(frames[0].psdu, bytes);
        EXPECT_EQ(frames[0].status, WifiStatus::bad_check);
    }
    EXPECT_THROW(make_wifi_frame(Bytes(4092)), ArgumentError);
    EXPECT_THROW(make_wifi_frame({}, {.mbps = 11}), ArgumentError);
}

TEST(WifiReceiver, CutsAndThreadsChangeNothing) {
    std::mt19937 random{1};
    Samples samples;
    for (const wifi::Rate& rate : wifi::rates) {
        std::ranges::copy(make_wifi_frame(Bytes(rate.mbps % 12 == 0 ? 10 : 300, 7), {rate.mbps}),
                          std::back_inserter(samples));
        samples.resize(samples.size() + 11);
    }
    samples.resize(samples.size() - 200);
    samples = through({30, 100e3}, samples, random);
    const std::vector<WifiFrame> whole = receive(samples);
    ASSERT_EQ(whole.size(), 8);
    EXPECT_EQ(std::ranges::count(whole, WifiStatus::ok, &WifiFrame::status), 7);
    EXPECT_EQ(whole.back().status, WifiStatus::cut_short);
    for (const std::size_t piece : {1U, 63U, 80U, 4097U}) {
        EXPECT_TRUE(receive(samples, piece, 3) == whole) << piece;
    }
}

TEST(WifiReceiver, NoiseDcAToneAndNanGiveNoFrames) {
    std::mt19937 random{1};
    const Samples ones(300'000, 1);
    for (const Samples& samples :
         {through({0}, Samples(ones.size()), random), ones, through({300, 1.25e6}, ones, random),
          through({-15, 333e3}, ones, random), Samples(ones.size()), Samples(ones.size(), NAN),
          Samples(ones.size(), {INFINITY, 3e38F})}) {
        EXPECT_THAT(receive(samples), testing::IsEmpty());
    }
}

}  // namespace
}  // namespace twiddle::test
