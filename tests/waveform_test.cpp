// Constellations and layouts, against the standards' tables and formulas.
#include <bit>
#include <filesystem>
#include <fstream>

#include "support/devices.hpp"
#include "twiddle/checksum.hpp"
#include "twiddle/constellation.hpp"
#include "twiddle/error.hpp"
#include "twiddle/ofdm_layout.hpp"

namespace twiddle::test::waveform_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Point = std::complex<double>;

constexpr std::array modulations{Modulation::bpsk, Modulation::qpsk, Modulation::qam16,
                                 Modulation::qam64, Modulation::qam256};

TEST(Constellations, HaveEnergyOneAndNeighboursThatDifferInOneBit) {
    for (const Labels labels : {Labels::wifi, Labels::nr}) {
        for (const Modulation modulation : modulations) {
            const std::vector<Point> points = Constellation{modulation, labels}.points();
            const double spacing =
                points.size() == 2 ? 2 : std::sqrt(6 / static_cast<double>(points.size() - 1));
            double energy = 0;
            for (unsigned first = 0; first < points.size(); ++first) {
                energy += std::norm(points[first]) / static_cast<double>(points.size());
                for (unsigned second = 0; second < first; ++second) {
                    const double distance = std::abs(points[first] - points[second]) / spacing;
                    EXPECT_TRUE(distance > 1.4 || std::popcount(first ^ second) == 1);
                    EXPECT_GT(distance, 0.999);
                }
            }
            EXPECT_NEAR(energy, 1, 1e-14);
        }
    }
}

TEST(Constellations, WifiLabelsAreThoseOf80211) {
    const auto levels = [](Modulation modulation, double energy) {
        std::vector<Point> points = Constellation{modulation}.points();
        for (Point& point : points) {
            point *= std::sqrt(energy);
            point = {std::round(point.real()), std::round(point.imag())};
        }
        return points;
    };
    EXPECT_THAT(levels(Modulation::bpsk, 1), ElementsAre(-1.0, 1.0));
    EXPECT_THAT(levels(Modulation::qpsk, 2),
                ElementsAre(Point(-1, -1), Point(1, -1), Point(-1, 1), Point(1, 1)));
    // By the axis's bits, the first lowest.
    constexpr std::array four{-3, 3, -1, 1};
    constexpr std::array eight{-7, 7, -1, 1, -5, 5, -3, 3};
    for (std::size_t label = 0; label < 64; ++label) {
        EXPECT_EQ(levels(Modulation::qam16, 10)[label % 16],
                  Point(four[label % 4], four[label / 4 % 4]));
        EXPECT_EQ(levels(Modulation::qam64, 42)[label], Point(eight[label % 8], eight[label / 8]));
    }
}

TEST(Constellations, NrLabelsEqualThePublishedTables) {
    const char* const data = std::getenv("TWIDDLE_TEST_DATA");
    if (data == nullptr) {
        GTEST_SKIP() << "TWIDDLE_TEST_DATA is not set";
    }
    for (const std::string name : {"BPSK", "QPSK", "QAM16", "QAM64", "QAM256"}) {
        std::ifstream table{std::filesystem::path{data} / "constellations" /
                            (name + "_mapping.txt")};
        for (const Point point : Constellation{parse_modulation(name), Labels::nr}.points()) {
            double re = 0;
            double im = 0;
            ASSERT_TRUE(table >> re >> im) << name;
            EXPECT_LT(std::abs(point - Point(re, im)), 1e-15) << name;
        }
    }
}

TEST(Constellations, ErrorVectorMagnitudeIsTheDistanceToTheNearestPoint) {
    const Constellation constellation{Modulation::qam64, Labels::nr};
    std::vector<std::complex<float>> received{NAN};
    for (const Point point : constellation.points()) {
        received.emplace_back(point + std::polar(0.05, static_cast<double>(received.size())));
    }
    EXPECT_NEAR(constellation.error_vector_magnitude(received), 0.05, 1e-7);
}

TEST(Layouts, NrPrefixesFillHalfAMillisecond) {
    const OfdmLayout layout = OfdmLayout::nr(30);
    EXPECT_EQ(layout.data.size(), 273 * 12);
    EXPECT_EQ(layout.samples_for(1), 4096 + 352);
    EXPECT_EQ(layout.samples_for(13, 1), 13 * (4096 + 288));
    EXPECT_EQ(layout.samples_for(14, 5), 61440);
    EXPECT_EQ(layout.symbols_in(2 * 61440 - 1, 3), 27);
    for (const unsigned spacing : {15U, 60U, 120U}) {
        EXPECT_EQ(OfdmLayout::nr(spacing, 66).samples_for(14 * spacing / 15), 1024 * spacing);
    }
}

TEST(Layouts, WifiPilotsFollowTheStandardsPolarity) {
    const OfdmLayout layout = OfdmLayout::wifi();
    EXPECT_EQ(layout.data.size(), 48);
    EXPECT_THAT(std::vector(layout.pilot_signs.begin(), layout.pilot_signs.begin() + 16),
                ElementsAre(1, 1, 1, 1, -1, -1, -1, 1, -1, -1, -1, -1, 1, 1, -1, 1));
}

TEST(Layouts, WhatIsImpossibleIsNamed) {
    const auto problem = [](const OfdmLayout& layout) {
        return error_from<ArgumentError>([&] { layout.validate(); });
    };
    EXPECT_THAT(problem({.fft_size = 8}), HasSubstr("no data carriers"));
    EXPECT_THAT(problem({8, {1, 2, 1}}), HasSubstr("carrier 1 is listed twice"));
    EXPECT_THAT(problem({8, {1}, {{1}}}), HasSubstr("carrier 1 is listed twice"));
    EXPECT_THAT(problem({8, {4}}), HasSubstr("-4 to 3"));
    EXPECT_THAT(problem({8, {1}, {{2, 0}}}), HasSubstr("not zero"));
    EXPECT_THAT(problem({8, {1}, {}, {9}}), HasSubstr("longer than its symbol"));
    EXPECT_THAT(problem({8, {1}, {}, {0}, {2}}), HasSubstr("1 or -1"));
    EXPECT_THAT(problem({1, {0}}), HasSubstr("not 1"));
    EXPECT_THROW(OfdmLayout::nr(45), ArgumentError);
    EXPECT_THROW(OfdmLayout::nr(30, 100, 1024), ArgumentError);
}

TEST(Checksum, GivesTheCheckValueInAnyPieces) {
    constexpr std::array<std::uint8_t, 9> digits{'1', '2', '3', '4', '5', '6', '7', '8', '9'};
    EXPECT_EQ(crc32(digits), 0xCBF43926);
    EXPECT_EQ(crc32(std::span{digits}.last(5), crc32(std::span{digits}.first(4))), 0xCBF43926);
}

}  // namespace
}  // namespace twiddle::test::waveform_test
