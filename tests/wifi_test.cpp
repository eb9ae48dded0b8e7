#include "twiddle/wifi.hpp"

#include <algorithm>
#include <fstream>
#include <numbers>
#include <random>

#include "modem/code/viterbi.hpp"
#include "support/air.hpp"
#include "support/devices.hpp"
#include "wifi/coding.hpp"
#include "wifi/symbols.hpp"

namespace twiddle::test::wifi_test {
namespace {

using wifi::Bits;
using wifi::Sample;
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
    EXPECT_EQ(modem::encoded(signal), bits("08"));
    EXPECT_EQ(wifi::rates[0].interleaver().arrange(modem::encoded(signal), 1), bits("09"));
    const Bits plain = wifi::data_field(bytes("01"), rate);
    EXPECT_EQ(first(plain, 144), bits("13"));
    EXPECT_EQ(last(plain, 144), bits("14"));
    const Bits scrambled = wifi::scrambled(plain, 0b1011101, 100);
    EXPECT_EQ(first(scrambled, 144), bits("16"));
    EXPECT_EQ(last(scrambled, 144), bits("17"));
    const Bits coded = modem::encoded(scrambled);
    const modem::Interleaver interleaver = rate.interleaver();
    std::vector kept(interleaver.places(0).begin(), interleaver.places(0).end());
    std::ranges::sort(kept);
    Bits punctured;
    std::ranges::transform(kept, std::back_inserter(punctured),
                           [&](std::size_t place) { return coded[place]; });
    EXPECT_EQ(punctured, bits("18"));
    EXPECT_EQ(interleaver.arrange(coded, 1), bits("21"));
}

TEST_F(AnnexG, TheCarriersAndTheSamples) {
    const Samples frame = make_wifi_frame(bytes("01"), {.mbps = 36, .has_fcs = true});
    expect_table("02", wifi::short_training());
    expect_table("03", wifi::to_samples({wifi::short_training()}).front());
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
    return receive_all(WifiReceiver{{.threads = threads}}, samples, piece);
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
    for (const std::uint8_t bit : modem::encoded(sent)) {
        const int sign = soft.size() % 29 == 0 ? -1 : soft.size() % 7 == 0 ? 0 : 1;
        soft.push_back(
            static_cast<std::int16_t>(sign * (bit != 0 ? modem::max_soft : -modem::max_soft)));
    }
    with_each_instruction_set([&] { EXPECT_EQ(modem::viterbi(soft), sent); });
}

TEST(WifiViterbi, FindsTheLikeliestPathEvenInPureNoise) {
    std::mt19937 random{1};
    for (std::size_t steps = 380; steps < 780; ++steps) {
        std::vector<std::int16_t> soft(2 * steps);
        std::ranges::generate(soft, [&] {
            return static_cast<std::int16_t>(static_cast<int>(random() % 511) - 255);
        });
        const auto gain = [&](std::size_t index, int bit) {
            return bit != 0 ? soft[index] : -soft[index];
        };
        std::vector<int> best(64, -1'000'000);
        best[0] = 0;
        for (std::size_t step = 0; step < steps; ++step) {
            std::vector<int> next(64, -2'000'000);
            for (unsigned history = 0; history < 128; ++history) {
                const auto [first, second] = modem::code_outputs(history);
                next[history % 64] =
                    std::max(next[history % 64], best[history / 2] + gain(2 * step, first) +
                                                     gain(2 * step + 1, second));
            }
            best = next;
        }
        int found = 0;
        for (std::size_t index = 0; const std::uint8_t bit : modem::encoded(modem::viterbi(soft))) {
            found += gain(index++, bit);
        }
        ASSERT_EQ(found, best[0]) << steps;
    }
}

/// How many of so many frames come back whole and in their place.
int count_good(const Air& air, WifiFrameOptions options, std::size_t length, int count) {
    std::mt19937 random{options.mbps};
    int good = 0;
    for (int trial = 0; trial < count; ++trial) {
        const Bytes bytes = random_bytes(length - 4, random);
        options.seed = static_cast<unsigned>(1 + random() % 127);
        const std::size_t start = 100 + random() % 200;
        Samples samples(start);
        std::ranges::copy(make_wifi_frame(bytes, options), std::back_inserter(samples));
        samples.resize(samples.size() + 100);
        const std::vector<WifiFrame> frames = receive(through(air, samples, random));
        if (frames.size() == 1 && frames[0].status == WifiStatus::ok) {
            EXPECT_TRUE(std::ranges::equal(std::span{frames[0].psdu}.first(bytes.size()), bytes));
            EXPECT_NEAR(static_cast<double>(frames[0].start), static_cast<double>(start), 3);
            EXPECT_NEAR(frames[0].offset, air.offset, 2000);
            EXPECT_EQ(frames[0].mbps, options.data_rate());
            EXPECT_EQ(frames[0].mcs, options.mcs);
            ++good;
        }
    }
    return good;
}

TEST(WifiReceiver, SlowSensitivity) {
    for (const auto& [mbps, snr] : {std::pair{6U, 4.0}, {24, 12}, {54, 22}}) {
        EXPECT_EQ(count_good({snr}, {mbps}, 1000, 20), 20) << mbps;
    }
}

constexpr std::array legacy_rates{6U, 9U, 12U, 18U, 24U, 36U, 48U, 54U};

TEST(WifiReceiver, EveryRateThroughOffsetsDcGainsAndEchoes) {
    for (unsigned index = 0; index < 16; ++index) {
        const WifiFrameOptions rate =
            index < 8 ? WifiFrameOptions{legacy_rates.at(index)}
                      : WifiFrameOptions{.mcs = index - 8, .short_guard = index % 2 != 0};
        for (const Air& air : {Air{28, 600e3},
                               {28, -600e3},
                               {28, -451e3, 0, 3.55},
                               {28, 9e3, 0, 3.55},
                               {28, 197e3, 0, 0, 1e-9},
                               {28, 0, 0, 0, 1e9},
                               {.snr = 32, .echoes = {0.5, 0, {0, 0.7}, 0.3, 0, 0, {-0.2, 0.2}}}}) {
            EXPECT_EQ(count_good(air, rate, 200, 2), 2)
                << rate.data_rate() << " Mbit/s at " << air.offset << " Hz";
        }
    }
}

TEST(WifiReceiver, SlowLongFramesFromAnotherClock) {
    for (const double ppm : {-40, 40, 80}) {
        for (const auto& [mbps, snr] : {std::pair{6U, 8.0}, {24, 16}, {54, 26}}) {
            EXPECT_EQ(count_good({snr, 5e3 * ppm, ppm}, {mbps}, 4000, 2), 2)
                << mbps << " at " << ppm;
        }
    }
}

TEST(WifiReceiver, ItMeasuresTheNoise) {
    std::mt19937 random{1};
    const WifiFrame frame = receive(through({20}, make_wifi_frame(Bytes(500), {12}), random)).at(0);
    EXPECT_NEAR(frame.snr, 20, 1.5);
    EXPECT_NEAR(frame.evm, std::sqrt(0.01 * 52 / 64), 0.01);
}

TEST(WifiReceiver, EveryShortLengthAndTheLongest) {
    for (std::size_t length = 0; length <= 41; ++length) {
        const Bytes bytes(length == 41 ? 4095 : length, 0xA5);
        const auto frames = receive(make_wifi_frame(bytes, {legacy_rates.at(length % 8), 1, true}));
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
    for (const unsigned mbps : legacy_rates) {
        std::ranges::copy(make_wifi_frame(Bytes(mbps % 12 == 0 ? 10 : 300, 7), {mbps}),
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

TEST(WifiReceiver, AFrameWhoseShortTrainingIsCutOff) {
    std::mt19937 random{1};
    for (const double offset : {0.0, 230e3, -480e3}) {
        const Samples samples = through({25, offset}, make_wifi_frame(Bytes(100), {24}), random);
        for (std::size_t cut = 0; cut <= 160; cut += 5) {
            const std::vector<WifiFrame> frames = receive(std::span{samples}.subspan(cut));
            ASSERT_EQ(frames.size(), 1) << cut << " at " << offset;
            EXPECT_EQ(frames[0].status, WifiStatus::ok) << cut << " at " << offset;
        }
    }
}

/// Adds a tone, whose level is in decibels over a frame's.
void add_spur(Samples& samples, double hertz, double level) {
    for (std::size_t index = 0; index < samples.size(); ++index) {
        samples[index] += Sample{std::polar(Air{}.rms * std::pow(10, level / 20),
                                            2 * pi * hertz / 20e6 * static_cast<double>(index))};
    }
}

Samples ten_frames(const WifiFrameOptions& options, std::mt19937& random) {
    Samples samples(700);
    for (int frame = 0; frame < 10; ++frame) {
        std::ranges::copy(make_wifi_frame(random_bytes(1000, random), options),
                          std::back_inserter(samples));
        samples.resize(samples.size() + 320);
    }
    return samples;
}

TEST(WifiReceiver, SpursCostNoFrames) {
    std::mt19937 random{1};
    for (const auto& [mbps, hertz, level] : {std::tuple{6U, 0.9e6, -8},
                                             {54, -5e6, -8},
                                             {54, 6.5625e6, 6},
                                             {54, 2.03e6, -22},
                                             {24, -7.7e6, 20}}) {
        Samples samples = through({32, 80e3}, ten_frames({mbps}, random), random);
        add_spur(samples, hertz, level);
        add_spur(samples, 3.3e6, level - 6);
        const std::vector<WifiFrame> frames = receive(samples);
        EXPECT_EQ(std::ranges::count(frames, WifiStatus::ok, &WifiFrame::status), 10) << hertz;
        EXPECT_TRUE(receive(samples, 1000) == frames);
    }
}

TEST(WifiReceiver, IdenticalFramesInARowAreNotTakenForSpurs) {
    for (const std::size_t length : {10U, 33U, 60U, 200U}) {
        const Samples frame = make_wifi_frame(Bytes(length), {54});
        Samples samples;
        for (int count = 0; count < 100; ++count) {
            samples.insert(samples.end(), frame.begin(), frame.end());
        }
        const std::vector<WifiFrame> frames = receive(samples);
        ASSERT_EQ(frames.size(), 100);
        EXPECT_LT(std::ranges::max(frames, {}, &WifiFrame::evm).evm, 1e-3);
    }
}

TEST(WifiReceiver, ItListensToEachStandardChannelThatFits) {
    const auto megahertz = [](double rate, double center, std::optional<Band> band = {}) {
        std::vector<double> centers = WifiReceiver{{rate, 1, center, band}}.channels();
        std::ranges::for_each(centers, [](double& each) { each /= 1e6; });
        return centers;
    };
    using testing::ElementsAre;
    EXPECT_THAT(megahertz(20e6, 2437e6), ElementsAre(2437));
    EXPECT_THAT(megahertz(20e6, 2435.3e6), ElementsAre(2435.3, 2437));
    EXPECT_THAT(megahertz(20e6, 2435.2e6), ElementsAre(2435.2));
    EXPECT_THAT(megahertz(40e6, 2475e6), ElementsAre(2467, 2472, 2484));
    EXPECT_THAT(megahertz(80e6, 5210e6), ElementsAre(5180, 5200, 5220, 5240));
    EXPECT_THAT(megahertz(25e6, 915e6), ElementsAre(915));
    EXPECT_THAT(megahertz(12.5e6, 5.9e9, Band{5896e6, 5906e6}), ElementsAre(5901));
    EXPECT_THROW(megahertz(40e6, 2437e6, Band{2452e6, 2472e6}), ArgumentError);
    EXPECT_THROW(megahertz(80e6, 2437e6, Band{2417e6, 2457e6}), ArgumentError);
    EXPECT_THROW(megahertz(NAN, 0), ArgumentError);
}

TEST(WifiReceiver, CutsAndThreadsChangeNothingOnSeveralChannels) {
    std::mt19937 random{1};
    const Samples samples = through({25, 1e6}, ten_frames({.mcs = 4}, random), random);
    const std::vector<WifiFrame> whole = receive_all(WifiReceiver{{20e6, 1, 2436e6}}, samples);
    EXPECT_THAT(whole,
                testing::Each(testing::AllOf(testing::Field(&WifiFrame::status, WifiStatus::ok),
                                             testing::Field(&WifiFrame::center, 2437e6))));
    EXPECT_EQ(whole.size(), 10);
    EXPECT_TRUE(receive_all(WifiReceiver{{20e6, 3, 2436e6}}, samples, 777) == whole);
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
}  // namespace twiddle::test::wifi_test
