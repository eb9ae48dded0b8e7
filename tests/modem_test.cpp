// A loopback hides a mistake that is made on both sides, so each direction meets a plain reference.
#include "twiddle/modem.hpp"

#include <cfloat>
#include <numbers>
#include <random>

#include "support/devices.hpp"
#include "support/reference.hpp"
#include "twiddle/error.hpp"

namespace twiddle::test::modem_test {
namespace {

using testing::HasSubstr;
using Bytes = std::vector<std::uint8_t>;
using Sample = Modem::Sample;
using Wide = std::complex<double>;
using enum Modulation;

TWIDDLE_ON_EACH_DEVICE(Modems);

Bytes random_bytes(std::size_t count) {
    Bytes bytes(count);
    std::ranges::generate(bytes, std::independent_bits_engine<std::mt19937, 8, unsigned>{});
    return bytes;
}

/// The carriers of one symbol of one row, by bin.
std::vector<Wide> carriers_of(const ModemOptions& options, std::span<const std::uint8_t> row,
                              std::size_t symbol, std::size_t first) {
    const OfdmLayout& layout = options.layout;
    const std::vector<Wide> points = options.constellation.points();
    const auto size = static_cast<int>(layout.fft_size);
    const auto bin = [&](int carrier) { return static_cast<std::size_t>((carrier + size) % size); };
    std::vector<Wide> bins(layout.fft_size);
    std::size_t bit = symbol * layout.data.size() * options.constellation.bits();
    for (const int carrier : layout.data) {
        std::size_t label = 0;
        for (unsigned place = 0; place < options.constellation.bits(); ++place, ++bit) {
            label |= bit / 8 < row.size() ? (row[bit / 8] >> bit % 8 & 1U) << place : 0;
        }
        bins[bin(carrier)] = points[label];
    }
    const double sign = layout.pilot_signs[(first + symbol) % layout.pilot_signs.size()];
    for (const Pilot& pilot : layout.pilots) {
        bins[bin(pilot.carrier)] = Wide{pilot.value} * sign;
    }
    return bins;
}

std::vector<Wide> unitary_inverse(std::vector<Wide> bins) {
    std::reverse(bins.begin() + 1, bins.end());
    std::vector<Wide> samples = plain_dft(bins);
    for (Wide& sample : samples) {
        sample /= std::sqrt(static_cast<double>(samples.size()));
    }
    return samples;
}

void spread(std::vector<std::vector<Wide>>& block) {
    for (std::size_t bin = 0; bin < block.front().size(); ++bin) {
        std::vector<Wide> column;
        for (const auto& row : block) {
            column.push_back(row[bin]);
        }
        column = unitary_inverse(column);
        for (std::size_t channel = 0; channel < block.size(); ++channel) {
            block[channel][bin] = column[channel];
        }
    }
}

/// With each carrier multiplied by its entry of `gains`, if there are any.
std::vector<Sample> reference(const ModemOptions& options, const Bytes& bytes, std::size_t symbols,
                              std::size_t first = 0, const std::vector<Sample>& gains = {}) {
    const OfdmLayout& layout = options.layout;
    const std::size_t pitch = bytes.size() / options.channels;
    std::vector<std::vector<Sample>> rows(options.channels);
    for (std::size_t symbol = 0; symbol < symbols; ++symbol) {
        std::vector<std::vector<Wide>> block;
        for (std::size_t channel = 0; channel < options.channels; ++channel) {
            block.push_back(carriers_of(options, std::span{bytes}.subspan(channel * pitch, pitch),
                                        symbol, first));
            for (std::size_t bin = 0; !gains.empty() && bin < layout.fft_size; ++bin) {
                block.back()[bin] *= gains[(channel * layout.fft_size + bin) % gains.size()];
            }
        }
        if (options.spread) {
            spread(block);
        }
        const auto prefix =
            static_cast<long>(layout.prefixes[(first + symbol) % layout.prefixes.size()]);
        for (std::size_t channel = 0; channel < options.channels; ++channel) {
            const std::vector<Wide> wide = unitary_inverse(block[channel]);
            const std::vector<Sample> body(wide.begin(), wide.end());
            rows[channel].insert(rows[channel].end(), body.end() - prefix, body.end());
            rows[channel].insert(rows[channel].end(), body.begin(), body.end());
        }
    }
    std::vector<Sample> all;
    for (const auto& row : rows) {
        all.insert(all.end(), row.begin(), row.end());
    }
    return all;
}

double distance_between(const std::vector<Sample>& got, const std::vector<Sample>& expected) {
    Distance distance;
    for (std::size_t index = 0; index < expected.size(); ++index) {
        distance.add(got.at(index), expected[index]);
    }
    return distance.value();
}

/// Every job, each against the reference. The outputs start full of ones.
void check(const Device& device, const ModemOptions& options, std::size_t row_bytes,
           std::size_t first = 0) {
    SCOPED_TRACE(std::to_string(options.layout.fft_size) + " " +
                 std::string{to_string(options.constellation.modulation)});
    Modem modem{device, options};
    const std::size_t channels = options.channels;
    const std::size_t symbols = modem.symbols_for_bytes(row_bytes);
    const Bytes bytes = random_bytes(channels * row_bytes);
    const auto sent = device.upload(std::span{bytes}, {channels, row_bytes});
    const auto samples =
        device.allocate<Sample>({channels, modem.samples_for_bytes(row_bytes, first)});
    modem.modulate(sent, samples, first);
    EXPECT_LT(distance_between(device.download(samples), reference(options, bytes, symbols, first)),
              5e-7);

    std::vector<Sample> gains = random_values<Sample>(channels * options.layout.fft_size, 5);
    std::ranges::for_each(gains, [](Sample& gain) { gain += gain / std::abs(gain); });
    device.upload(reference(options, bytes, symbols, first, gains), samples);
    modem.set_response(gains);
    const Bytes ones(bytes.size(), 0xFF);
    const auto received = device.upload(std::span{ones}, sent.shape());
    EXPECT_EQ(modem.demodulate(samples, received, first).symbols, symbols);
    EXPECT_TRUE(device.download(received) == bytes);
    device.upload(ones, received);
    modem.loopback(sent, received);
    EXPECT_TRUE(device.download(received) == bytes);

    const std::size_t row_bits = symbols * modem.bits_per_symbol();
    const auto soft = device.allocate<float>({channels, row_bits});
    modem.demodulate_soft(samples, soft, 0.1, first);
    Bytes signs(bytes.size());
    const std::vector<float> ratios = device.download(soft);
    for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
        const float ratio = ratios[bit / 8 / row_bytes * row_bits + bit % (8 * row_bytes)];
        signs[bit / 8] |= static_cast<std::uint8_t>((ratio > 0 ? 1U : 0U) << bit % 8);
    }
    EXPECT_TRUE(signs == bytes);
    const auto points = device.allocate<Sample>({channels, symbols, options.layout.data.size()});
    modem.equalize(samples, points, first);
    EXPECT_LT(options.constellation.error_vector_magnitude(device.download(points)), 2e-6);
}

/// With an odd number of data carriers, two prefixes and three signs.
OfdmLayout ragged(std::size_t size) {
    OfdmLayout layout = OfdmLayout::plain(size).with_nulls({{0}}).with_pilots({{-2, 2}});
    std::swap(layout.data.front(), layout.data.back());
    layout.prefixes = {size / 4 + 1, 3};
    layout.pilot_signs = {1, -1, -1};
    return layout;
}

TEST_P(Modems, EveryFusedSizeMatchesTheReference) {
    for (std::size_t size = 64; size <= 4096; size *= 2) {
        check(device, {ragged(size), {qam64}, size < 1024 ? 7U : 2U}, 2 * size - 7, 4);
    }
}

TEST_P(Modems, OtherSizesMatchTheReference) {
    for (const std::size_t size : {5U, 32U, 61U, 300U, 8192U}) {
        check(device, {ragged(size), {qam16}, 3}, size + 3, 1);
    }
}

// A card transforms these with the team of a longer FFT, whose threads do not divide the size.
TEST_P(Modems, SlowSizesWithALargePrimeMatchTheReference) {
    for (const std::size_t size : {11U, 97U, 2 * 131U, 1021U}) {
        check(device, {ragged(size), {qam64}, 2}, 20 * size + 3, 1);
    }
}

TEST_P(Modems, EveryConstellationMatchesTheReference) {
    for (const Modulation modulation : {bpsk, qpsk, qam16, qam64, qam256}) {
        check(device, {OfdmLayout::wifi(), {modulation}}, 100, 125);
        check(device, {OfdmLayout::nr(15, 5), {modulation, Labels::nr}, 2}, 131, 6);
        check(device, {OfdmLayout{64, {-3}}, {modulation}, 3}, 5);
    }
}

TEST_P(Modems, SpreadChannelsMatchA2dTransform) {
    check(device, {OfdmLayout::plain(128), {qpsk}, 128, true}, 64);
    check(device, {ragged(64), {qam16}, 128, true}, 40);
    check(device, {ragged(128), {bpsk}, 64, true}, 20);
    check(device, {ragged(64), {qam256}, 64, true}, 70);
    check(device, {ragged(20), {qam64}, 17, true}, 30);
}

TEST_P(Modems, SlowManySymbolsMatchTheReference) {
    check(device, {ragged(64), {bpsk}, 2}, 40001);
    check(device, {ragged(96), {qpsk}, 3}, 200001);
    check(device, {OfdmLayout::nr(30), {qam256, Labels::nr}}, 100000);
    check(device, {OfdmLayout::plain(128), {qpsk}, 128}, 32 * 20);
}

TEST(CpuModem, EachInstructionSet) {
    with_each_instruction_set([] { check(Device::cpu(1), {ragged(256), {qam64}}, 500); });
}

TEST_F(OnGpu, CardsWithLittleSharedMemoryStillSpreadChannels) {
    const AsOldestCard oldest;
    check(device, {OfdmLayout::plain(128), {qpsk}, 128, true}, 32);
}

TEST_P(Modems, BitsAreTakenLowestFirst) {
    const Bytes word{0xc6, 0x19, 0x19, 0xf0};
    Modem modem{device, {OfdmLayout::plain(16, 0)}};
    const auto samples = device.allocate<Sample>({16});
    modem.modulate(device.upload(std::span{word}), samples);
    const std::vector<Sample> got = device.download(samples);
    std::vector<int> labels;
    for (const Wide point : plain_dft({got.begin(), got.end()})) {
        labels.push_back((point.real() > 0 ? 1 : 0) + (point.imag() > 0 ? 2 : 0));
    }
    EXPECT_THAT(labels, testing::ElementsAre(2, 1, 0, 3, 1, 2, 1, 0, 1, 2, 1, 0, 0, 0, 3, 3));
}

/// |y - h x|^2 to the nearest point with a zero in the bit, less that to the nearest with a one.
double brute_force(const std::vector<Wide>& points, Wide received, Wide gain, std::size_t bit) {
    std::array<double, 2> nearest{DBL_MAX, DBL_MAX};
    for (std::size_t label = 0; label < points.size(); ++label) {
        double& best = nearest.at(label >> bit & 1);
        best = std::min(best, std::norm(received - gain * points[label]));
    }
    return nearest[0] - nearest[1];
}

void check_soft(const Device& device, const Constellation& constellation, std::size_t size) {
    const Wide gain{0.6, -1.1};
    const std::vector<Wide> points = constellation.points();
    std::vector<Wide> bins = random_values<Wide>(size, 7);
    std::ranges::for_each(bins, [&](Wide& bin) { bin *= 3.5 * gain; });
    const std::vector<Wide> wide = unitary_inverse(bins);
    const std::vector<Sample> samples(wide.begin(), wide.end());
    Modem modem{device, {OfdmLayout::plain(size, 0), constellation}};
    modem.set_response(std::vector(size, Sample{gain}));
    const std::size_t bits = constellation.bits();
    const auto soft = device.allocate<float>({size * bits});
    for (const double variance : {1.0, 1e-12, 1e-38, 0.0}) {
        modem.demodulate_soft(device.upload(std::span{samples}), soft, variance);
        const std::vector<float> ratios = device.download(soft);
        const double scale = std::max(variance, 1.0 / FLT_MAX);
        for (std::size_t index = 0; index < ratios.size(); ++index) {
            const double margin = brute_force(points, bins[index / bits], gain, index % bits);
            ASSERT_NEAR(ratios[index], std::clamp<double>(margin / scale, -FLT_MAX, FLT_MAX),
                        2e-5 / scale);
        }
    }
}

TEST_P(Modems, SoftValuesEqualBruteForceAndStayFinite) {
    for (const Modulation modulation : {bpsk, qpsk, qam16, qam64, qam256}) {
        check_soft(device, {modulation, Labels::wifi}, 128);
        check_soft(device, {modulation, Labels::nr}, 100);
    }
}

TEST_P(Modems, DeadBinsAndNanGiveSoftValuesOfZero) {
    Modem modem{device, {OfdmLayout::plain(64, 0), {qam16}}};
    std::vector<Sample> gains(64, 1);
    gains[1] = 0;
    modem.set_response(gains);
    std::vector<Sample> samples = random_values<Sample>(128, 1);
    samples[100] = {NAN, NAN};
    const auto soft = device.allocate<float>({2, 64, 4});
    modem.demodulate_soft(device.upload(std::span{samples}), soft, 0);
    EXPECT_THAT(device.download(soft.row(0).row(1)), testing::Each(0));
    EXPECT_THAT(device.download(soft.row(0).row(2)), testing::Each(testing::Ne(0)));
    EXPECT_THAT(device.download(soft.row(1)), testing::Each(0));
}

TEST_P(Modems, PilotsGiveTheResponseOfTapsWhoseTailIsLeftOver) {
    constexpr std::size_t size = 256;
    std::vector<int> pilots{127};
    for (int carrier = -128; carrier < 128; carrier += 4) {
        pilots.push_back(carrier);
    }
    ModemOptions options{OfdmLayout::plain(size, 16).with_pilots(pilots), {qam64}};
    options.layout.pilot_signs = {1, -1};
    Modem modem{device, options};
    const Bytes bytes = random_bytes(5 * modem.bits_per_symbol() / 8);
    const std::vector<Sample> sent = reference(options, bytes, 5, 1);
    std::vector<Wide> taps(size);
    taps[9] = {0.02, 0.05};
    taps[12] = {-0.015, 0.01};
    std::vector<Sample> heard(sent.size() + 300);
    for (std::size_t time = 0; time < sent.size(); ++time) {
        heard[time + 9] += sent[time] * Sample{taps[9]};
        heard[time + 12] += sent[time] * Sample{taps[12]};
    }
    const auto samples = device.upload(std::span{heard});
    const std::vector<Sample> response = modem.estimate_response(samples.rows(0, sent.size()), 1);
    const std::vector<Wide> exact = plain_dft(taps);
    EXPECT_LT(distance_between(response, {exact.begin(), exact.end()}), 5e-3);

    modem.set_response(response);
    const auto received = device.allocate<std::uint8_t>({bytes.size()});
    const Reception reception = modem.demodulate(samples, received, 1);
    EXPECT_EQ(reception.symbols, 5);
    EXPECT_EQ(reception.unused_samples, 300);
    EXPECT_EQ(device.download(received), bytes);
}

TEST_P(Modems, ShortPayloadsComeBackAndTouchNothingElse) {
    for (const std::size_t size : {64U, 60U}) {
        Modem modem{device, {ragged(size), {qam256}}};
        for (const std::size_t count : {std::size_t{0}, std::size_t{1}, size - 2}) {
            const Bytes bytes = random_bytes(count);
            const auto samples = device.allocate<Sample>({modem.samples_for_bytes(count)});
            modem.modulate(device.upload(std::span{bytes}), samples);
            Bytes expected(count + 10, 0xA5);
            const auto guarded = device.upload(std::span{expected});
            modem.demodulate(samples, guarded.rows(1, count));
            std::ranges::copy(bytes, expected.begin() + 1);
            EXPECT_EQ(device.download(guarded), expected);
        }
    }
}

TEST_P(Modems, WrongShapesAreNamed) {
    Modem modem{device, {.layout = OfdmLayout::plain(64, 16), .channels = 2}};
    const auto bytes = device.allocate<std::uint8_t>({2, 17});
    const auto samples = [&](std::size_t count) { return device.allocate<Sample>({2, count}); };
    const auto problem = error_from<ArgumentError>;
    EXPECT_THAT(problem([&] { modem.modulate(bytes, samples(80)); }), HasSubstr("take 160"));
    EXPECT_THAT(problem([&] { modem.modulate(bytes, samples(161)); }),
                HasSubstr("inside a symbol"));
    EXPECT_THAT(problem([&] { modem.demodulate(samples(159), bytes); }), HasSubstr("take 160"));
    EXPECT_THAT(problem([&] { modem.modulate(bytes.row(0), samples(160)); }), HasSubstr("[17]"));
    EXPECT_THAT(problem([&] { modem.equalize(samples(80), samples(65)); }), HasSubstr("of 64"));
    EXPECT_THAT(problem([&] { modem.loopback(bytes, bytes); }), HasSubstr("overlap"));
    EXPECT_THAT(problem([&] { modem.set_response(std::vector<Sample>(3)); }), HasSubstr("has 3"));
    EXPECT_THAT(problem([&] { std::ignore = modem.estimate_response(samples(80)); }),
                HasSubstr("no pilots"));
    EXPECT_THAT(problem([&] { modem.demodulate_soft(samples(80), {}, -1); }),
                HasSubstr("variance"));
}

}  // namespace
}  // namespace twiddle::test::modem_test
