#include "twiddle/link.hpp"

#include <cmath>

#include "support/devices.hpp"
#include "twiddle/error.hpp"

namespace twiddle::test::link_test {
namespace {

using testing::HasSubstr;
using enum Modulation;

TWIDDLE_ON_EACH_DEVICE(Links);

constexpr std::uint64_t never = ~std::uint64_t{0};

/// Rates from the closed forms: in white noise at `ebn0_db`, and in Rayleigh fading at 20 dB.
struct Known {
    Modulation modulation;
    double ebn0_db;
    double white;
    double rayleigh;
};
constexpr auto known = std::to_array<Known>({{bpsk, 6, 2.388291e-3, 2.481405e-3},
                                             {qpsk, 6, 2.388291e-3, 2.481405e-3},
                                             {qam16, 10, 1.754151e-3, 4.885449e-3},
                                             {qam64, 14, 2.154004e-3, 1.061960e-2},
                                             {qam256, 18, 3.472096e-3, 2.410695e-2}});

void expect_rate(const Device& device, const LinkOptions& options, double ebn0_db, double rate,
                 double errors) {
    const BerPoint point = LinkSimulator{device, options}.run(
        ebn0_db, {never, static_cast<std::uint64_t>(errors / rate)});
    const double expected = rate * static_cast<double>(point.bits);
    EXPECT_NEAR(static_cast<double>(point.errors), expected, 4 * std::sqrt(expected * (1 - rate)))
        << to_string(options.constellation.modulation) << " on " << options.layout.fft_size;
}

TEST(LinkTheory, GivesTheKnownRates) {
    for (const Known& each : known) {
        LinkOptions options{.constellation = {each.modulation}};
        EXPECT_NEAR(theoretical_ber(options, each.ebn0_db) / each.white, 1, 1e-6);
        options.fading = Fading::rayleigh;
        EXPECT_NEAR(theoretical_ber(options, 20) / each.rayleigh, 1, 1e-6);
    }
}

TEST(LinkTheory, IntervalsAreWilsons) {
    const BerPoint::Bounds bounds = BerPoint{0, 100, 10}.confidence();
    EXPECT_NEAR(bounds.low, 0.05523, 1e-5);
    EXPECT_NEAR(bounds.high, 0.17437, 1e-5);
    EXPECT_EQ((BerPoint{0, 100, 0}.confidence().low), 0);
}

TEST_P(Links, SlowEveryModulationMeetsTheoryInBothChannels) {
    const double errors = device.is_gpu() ? 1e7 : 1e4;
    for (const Known& each : known) {
        expect_rate(device, {OfdmLayout::plain(1024), {each.modulation}}, each.ebn0_db, each.white,
                    errors);
        expect_rate(device, {OfdmLayout::wifi(), {each.modulation, Labels::nr}, Fading::rayleigh},
                    20, each.rayleigh, errors);
    }
}

TEST_P(Links, EverySizeMeetsTheory) {
    for (const std::size_t size : {64U, 128U, 256U, 512U, 1024U, 2048U, 4096U, 75U}) {
        const OfdmLayout layout = OfdmLayout::plain(size).with_nulls({{0, 1}}).with_pilots({{9}});
        expect_rate(device, {layout, {qam256}, Fading::rayleigh}, 20, 2.410695e-2, 2500);
    }
}

TEST_P(Links, TapsGiveEachCarrierItsOwnRate) {
    // The gain of 1 + 0.5j z^-1, scaled to power 1, has the square 1 + 0.8 sin(w).
    for (const std::size_t size : {64U, 48U}) {
        const OfdmLayout layout{size, {-12, -11, -5, 3}, {}, {1}};
        const LinkOptions options{layout, {qpsk}, Fading::multipath, {1, {0, 0.5}}};
        double rate = 0;
        for (const int carrier : layout.data) {
            const double gain = 1 + 0.8 * std::sin(2 * M_PI * carrier / static_cast<double>(size));
            rate += std::erfc(std::sqrt(gain)) / 2 / 4;
        }
        EXPECT_NEAR(theoretical_ber(options, 0), rate, 1e-12);
        expect_rate(device, options, 0, rate, 2000);
    }
}

TEST_F(OnGpu, SlowQpskMeetsTheoryDownToOneErrorInABillion) {
    for (const double ebn0_db : {11.0, 12.0, 12.6}) {
        const double rate = std::erfc(std::sqrt(std::pow(10, ebn0_db / 10))) / 2;
        expect_rate(device, {OfdmLayout::plain(64)}, ebn0_db, rate, 500);
    }
}

TEST_P(Links, SlowCountsDependOnTheSeedAlone) {
    for (const std::size_t size : {256U, 100U}) {
        LinkOptions options{OfdmLayout::plain(size), {qam16}, Fading::rayleigh};
        const StopRule stop{.errors = 9000};
        const BerPoint first = LinkSimulator{device, options}.run(20, stop);
        EXPECT_GE(first.errors, stop.errors);
        EXPECT_LT(first.errors, stop.errors + 1500);
        for (const unsigned threads : {1U, 2U, 7U}) {
            options.batch_symbols = 300 * threads * threads;
            const Device other = device.is_gpu() ? device : Device::cpu(threads);
            const BerPoint again = LinkSimulator{other, options}.run(20, stop);
            EXPECT_EQ(again.bits, first.bits);
            EXPECT_EQ(again.errors, first.errors);
        }
        options.seed = 2;
        EXPECT_NE((LinkSimulator{device, options}.run(20, stop).errors), first.errors);
    }
}

TEST_P(Links, ARunStopsAtItsBitsOrWhenAsked) {
    LinkSimulator simulator{device, {.batch_symbols = 1}};
    const BerPoint point = simulator.run(40, {.bits = 1000});
    EXPECT_EQ(point.bits, 1024);
    EXPECT_EQ(point.errors, 0);
    EXPECT_EQ(simulator.run(40, {}, [](const BerPoint&) { return false; }).bits, 1 << 17);
}

TEST(CpuLink, EachInstructionSet) {
    with_each_instruction_set([] {
        expect_rate(Device::cpu(1), {.constellation = {qam256}, .fading = Fading::rayleigh}, 20,
                    2.410695e-2, 1e4);
    });
}

TEST_P(Links, BadOptionsAreNamed) {
    const auto problem = [&](const LinkOptions& options, double ebn0_db = 0) {
        return error_from<ArgumentError>([&] { LinkSimulator{device, options}.run(ebn0_db); });
    };
    EXPECT_THAT(problem({}, NAN), HasSubstr("Eb/N0"));
    EXPECT_THAT(problem({.fading = Fading::multipath}), HasSubstr("not all zero"));
    EXPECT_THAT(problem({OfdmLayout::plain(64, 1), {}, Fading::multipath, {1, 1, 1}}),
                HasSubstr("lengthen the prefix to 2"));
}

}  // namespace
}  // namespace twiddle::test::link_test
