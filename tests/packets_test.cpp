#include "twiddle/packets.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "support/air.hpp"
#include "support/devices.hpp"
#include "twiddle/checksum.hpp"

namespace twiddle::test::packets_test {
namespace {

using Bytes = std::vector<std::uint8_t>;

Samples send(const Device& device, const PacketOptions& options, const Bytes& payload,
             std::size_t silence = 0) {
    PacketTransmitter transmitter{device, options};
    Samples samples(silence);
    std::ranges::copy(transmitter.push(payload), std::back_inserter(samples));
    std::ranges::copy(transmitter.finish(), std::back_inserter(samples));
    EXPECT_EQ(samples.size() - silence, transmitter.samples_for_bytes(payload.size()));
    samples.resize(samples.size() + silence);
    return samples;
}

Bytes payload_of(const std::vector<Packet>& packets) {
    Bytes payload;
    for (const Packet& packet : packets) {
        EXPECT_EQ(packet.status, PacketStatus::ok) << "at " << packet.start;
        payload.insert(payload.end(), packet.bytes.begin(), packet.bytes.end());
        EXPECT_EQ(packet.header.crc32, crc32(payload));
        EXPECT_EQ(packet.header.is_last, &packet == &packets.back());
    }
    return payload;
}

TWIDDLE_ON_EACH_DEVICE(Packets);

TEST_P(Packets, EveryModulationAndCodeRateComesBack) {
    std::mt19937 random{1};
    const Bytes payload = random_bytes(700, random);
    PacketReceiver receiver{device, {}};
    for (std::uint8_t index = 0; index < 20; ++index) {
        const PacketOptions options{.constellation = {static_cast<Modulation>(index / 4),
                                                      static_cast<Labels>(index % 3 % 2)},
                                    .code_rate = static_cast<CodeRate>(index % 4),
                                    .packet_bytes = 300};
        const std::vector<Packet> packets = receive_all(receiver, send(device, options, payload));
        ASSERT_EQ(packets.size(), 3);
        EXPECT_EQ(payload_of(packets), payload);
        EXPECT_EQ(packets[2].header, (PacketHeader{options.constellation, options.code_rate, 2,
                                                   true, 300, 100, crc32(payload)}));
        EXPECT_EQ(packets[2].start, 2 * packets[0].samples);
    }
}

std::vector<OfdmLayout> awkward_layouts() {
    std::vector<int> odd(64);
    std::ranges::generate(odd, [next = -65]() mutable { return next += 2; });
    std::vector<int> upper(24);
    std::iota(upper.begin(), upper.end(), 30);
    return {OfdmLayout::plain(),
            OfdmLayout::wifi(),
            OfdmLayout::nr(15, 6),
            OfdmLayout::nr(30, 51),
            OfdmLayout::plain(100, 25),
            OfdmLayout::plain(97, 12),
            OfdmLayout::plain(16, 8),
            OfdmLayout::plain().with_nulls(odd),
            OfdmLayout::plain().with_pilots(std::vector{-48, -16, 16, 48}),
            {.fft_size = 128, .data = upper, .prefixes = {16}}};
}

TEST_P(Packets, SlowEachLayoutSurvivesAllFaultsAtOnce) {
    std::mt19937 random{1};
    for (double sign = 1; const OfdmLayout& layout : awkward_layouts()) {
        const auto size = static_cast<double>(layout.fft_size);
        SCOPED_TRACE(testing::Message{} << layout.data.size() << " of " << size << " carriers");
        const Air air{.snr = 22,
                      .offset = (sign = -sign) * 2 * 20e6 / size,
                      .ppm = 50 * sign,
                      .dc = 0.1,
                      .gain = std::pow(1e-12, sign),
                      .echoes = {0.4, 0.8, 0, {0, 0.4}, 0, -0.2},
                      .phase_step = 0.03 / std::sqrt(size),
                      .rms = 0.2};
        const Bytes payload = random_bytes(40 * layout.data.size(), random);
        const std::vector<Packet> packets =
            receive_all(PacketReceiver{device, {layout, 20e6}},
                        through(air, send(device, {layout}, payload, 1234), random));
        EXPECT_TRUE(payload_of(packets) == payload);
        EXPECT_NEAR(packets.at(0).offset, air.offset, 0.01 * 20e6 / size);
        EXPECT_NEAR(packets.at(0).clock_offset, air.ppm, 15);
    }
}

TEST(PacketReceiver, TheSmallestLayoutsAndPayloadsComeBack) {
    const Device cpu = Device::cpu(1);
    for (const OfdmLayout& layout : {OfdmLayout::plain(2, 0), OfdmLayout::plain(3, 3),
                                     OfdmLayout::plain(64, 0), OfdmLayout{8, {2}}}) {
        for (const Bytes& payload : {Bytes{}, Bytes{7}, Bytes(100)}) {
            const std::vector<Packet> packets =
                receive_all(PacketReceiver{cpu, {layout}}, send(cpu, {layout}, payload, 77));
            EXPECT_FALSE(packets.empty()) << layout.fft_size;
            EXPECT_EQ(payload_of(packets), payload) << layout.fft_size;
        }
    }
}

TEST(PacketReceiver, SlowLongSymbolsFromAnotherClock) {
    std::mt19937 random{1};
    const Device cpu = Device::cpu(2);
    const PacketOptions options{OfdmLayout::nr(), {Modulation::qam64, Labels::nr}};
    const Bytes payload = random_bytes(70'000, random);
    const Samples samples = through({.snr = 24, .offset = 7e3, .ppm = -50, .rms = 0.2},
                                    send(cpu, options, payload, 999), random);
    EXPECT_TRUE(payload_of(receive_all(PacketReceiver{cpu, {options.layout}}, samples)) == payload);
}

TEST(PacketReceiver, ItMeasuresTheNoise) {
    std::mt19937 random{1};
    const Device cpu = Device::cpu(1);
    for (const double snr : {8, 20, 40}) {
        const Packet packet =
            receive_all(PacketReceiver{cpu, {}},
                        through({.snr = snr, .rms = 0.2}, send(cpu, {}, Bytes(1500), 300), random))
                .at(0);
        EXPECT_NEAR(packet.snr, snr, 0.5);
        EXPECT_NEAR(20 * std::log10(packet.evm), -snr, 0.7);
    }
}

TEST(PacketReceiver, CutsAndThreadsChangeNothing) {
    std::mt19937 random{1};
    Samples samples = send(Device::cpu(1), {.packet_bytes = 100}, random_bytes(600, random));
    samples.resize(samples.size() - 300);
    samples = through({.snr = 20, .offset = 1e5, .rms = 0.2}, samples, random);
    const std::vector<Packet> whole = receive_all(PacketReceiver{Device::cpu(1), {}}, samples);
    ASSERT_EQ(whole.size(), 6);
    EXPECT_EQ(std::ranges::count(whole, PacketStatus::ok, &Packet::status), 5);
    EXPECT_EQ(whole.back().status, PacketStatus::cut_short);
    for (const std::size_t piece : {1U, 143U, 4097U}) {
        EXPECT_TRUE(receive_all(PacketReceiver{Device::cpu(3), {}}, samples, piece) == whole);
    }
}

TEST(PacketReceiver, NoiseAToneAndNanGiveNoPackets) {
    std::mt19937 random{1};
    const Samples ones(200'000, 1);
    for (const Samples& samples :
         {through({0}, Samples(ones.size()), random), through({10, 333e3}, ones, random), ones,
          Samples(ones.size(), NAN), Samples(ones.size(), {INFINITY, 3e38F})}) {
        EXPECT_THAT(receive_all(PacketReceiver{Device::cpu(1), {}}, samples), testing::IsEmpty());
    }
}

TEST(PacketTransmitter, ADullPayloadHasTheLevelsOfNoise) {
    for (const OfdmLayout& layout : {OfdmLayout::plain(), OfdmLayout::nr(30, 51)}) {
        for (const Bytes& payload : {Bytes(20'000), Bytes(20'000, 0xFF)}) {
            const Samples samples = send(Device::cpu(1), {layout}, payload);
            double power = 0;
            double square = 0;
            for (const std::complex<double> sample : samples) {
                power += std::norm(sample) / static_cast<double>(samples.size());
                square += std::pow(std::norm(sample), 2) / static_cast<double>(samples.size());
                ASSERT_LE(std::abs(sample), 0.8001);
            }
            EXPECT_NEAR(std::sqrt(power), 0.2, 0.002);
            EXPECT_NEAR(square / power / power, 2, 0.05);  // as for a complex Gaussian
        }
    }
}

TEST(PacketTransmitter, ItRefusesWhatCannotBeSent) {
    const auto refusal = [](const PacketOptions& options) {
        return error_from<ArgumentError>([&] { PacketTransmitter{Device::cpu(1), options}; });
    };
    EXPECT_THAT(refusal({.packet_bytes = 65536}), testing::HasSubstr("65535"));
    EXPECT_THAT(refusal({{64}}), testing::HasSubstr("no data carriers"));
    EXPECT_THAT(refusal({{1 << 18, {5}}}), testing::HasSubstr("smaller FFT"));
    EXPECT_THAT(refusal({.layout = {1024, {5, 6, 7}}, .packet_bytes = 60'000}),
                testing::HasSubstr("packet_bytes"));
}

TEST(PacketErrors, SlowBothModemsAreWithinOneAndAHalfDecibelsOfTheIdealReceiver) {
    const std::pair<Waveform, double> cases[] = {
        {PacketOptions{}, 4.5},
        {PacketOptions{.constellation = {Modulation::qam64}, .code_rate = CodeRate::three_quarters},
         19.5},
        {WifiFrameOptions{6}, 1.5},
        {WifiFrameOptions{.mcs = 7}, 21}};
    for (const auto& [waveform, snr] : cases) {
        const int ideal = count_packet_errors(waveform, snr, 60).ideal;
        EXPECT_THAT(ideal, testing::AllOf(testing::Ge(6), testing::Le(36))) << snr;
        EXPECT_LE(count_packet_errors(waveform, snr + 1.5, 60).real, ideal) << snr;
    }
}

}  // namespace
}  // namespace twiddle::test::packets_test
