// Matter power spectra, against direct sums and closed forms.
#include <cmath>
#include <numbers>

#include "support/devices.hpp"
#include "support/particles.hpp"
#include "twiddle/power_spectrum.hpp"

namespace twiddle::test::power_test {
namespace {

using testing::HasSubstr;
constexpr double two_pi = 2 * std::numbers::pi;

TWIDDLE_ON_EACH_DEVICE(Power);

/// Sums every mode of every shell over every particle, in double.
PowerSpectrum direct_power(const Particles& particles, const PowerOptions& options) {
    const auto shells = static_cast<int>(options.grid / 2);
    const double longest = std::ranges::max(options.box);
    const double volume = options.box[0] * options.box[1] * options.box[2];
    const double mass = particles.mass();
    // For each axis and wave number, each particle's phase.
    std::array<std::vector<std::vector<std::complex<double>>>, 3> phases;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        for (int number = -shells; number <= shells; ++number) {
            auto& row = phases.at(axis).emplace_back();
            for (const Vector3& position : particles.positions) {
                row.push_back(
                    std::polar(1.0, -two_pi * number * position[axis] / options.box[axis]));
            }
        }
    }
    PowerSpectrum result{std::vector<double>(options.grid / 2),
                         std::vector<double>(options.grid / 2),
                         std::vector<std::uint64_t>(options.grid / 2)};
    const std::size_t side = phases[0].size();
    for (std::size_t mode = 0; mode < side * side * side; ++mode) {
        const std::array at{mode % side, mode / side % side, mode / side / side};
        const auto k = [&](std::size_t axis) {
            return (static_cast<double>(at.at(axis)) - shells) * longest / options.box[axis];
        };
        const double size = std::hypot(k(0), k(1), k(2));
        if (const auto shell = static_cast<std::size_t>(std::lround(size)) - 1;
            shell < result.k.size()) {
            std::complex<double> sum;
            for (std::size_t index = 0; index < particles.size(); ++index) {
                sum += particles.masses[index] * phases[0][at[0]][index] * phases[1][at[1]][index] *
                       phases[2][at[2]][index];
            }
            result.power[shell] += volume * std::norm(sum / mass);
            result.k[shell] += size * two_pi / longest;
            ++result.modes[shell];
        }
    }
    for (std::size_t shell = 0; shell < result.k.size(); ++shell) {
        result.power[shell] /= static_cast<double>(result.modes[shell]);
        result.k[shell] /= static_cast<double>(result.modes[shell]);
    }
    return result;
}

/// Each error is a fraction of the expected value, or of `floor` if that is higher.
double worst_error(const std::vector<double>& got, const std::vector<double>& expected,
                   double floor = 0) {
    EXPECT_EQ(got.size(), expected.size());
    double worst = 0;
    for (std::size_t index = 0; index < got.size(); ++index) {
        const double error =
            std::abs(got[index] - expected.at(index)) / std::max(expected[index], floor);
        worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
    }
    return worst;
}

TEST_P(Power, EveryShellIsTheDirectSumsWithinTheTolerance) {
    // The halo's cusp lies across a corner of the box, and its outskirts wrap around.
    for (const Particles& particles : {scattered(150, 1, 1), make_halo(150)}) {
        for (const Vector3& box :
             {Vector3{7, 7, 7}, Vector3{0.31, 1, 0.73}, Vector3{0.01, 0.02, 1}}) {
            PowerOptions options{.box = box, .grid = 32};
            const PowerSpectrum expected = direct_power(particles, options);
            for (const double tolerance : {1e-2, 1e-3, 1e-4}) {
                options.tolerance = tolerance;
                const PowerSpectrum got = PowerEstimator{device, options}.measure(particles);
                EXPECT_EQ(got.modes, expected.modes);
                EXPECT_LE(worst_error(got.k, expected.k), 1e-12);
                EXPECT_LE(worst_error(got.power, expected.power, got.shot_noise), tolerance);
            }
        }
    }
}

TEST_P(Power, SmallAndOddGridsHaveTheSameShells) {
    const Particles particles = scattered(50, 1, 1);
    for (const std::size_t grid : {2U, 3U, 9U, 26U}) {
        const PowerOptions options{.grid = grid};
        const PowerSpectrum got = PowerEstimator{device, options}.measure(particles);
        const PowerSpectrum expected = direct_power(particles, options);
        EXPECT_EQ(got.modes, expected.modes);
        EXPECT_LE(worst_error(got.power, expected.power), options.tolerance);
    }
}

TEST_P(Power, APointHasTheBoxsVolumeInEveryShellHoweverManyParticlesMakeItUp) {
    for (const double tolerance : {1e-2, 1e-3, 1e-4}) {
        PowerEstimator estimator{device, {.box = {2, 2, 2}, .grid = 64, .tolerance = tolerance}};
        for (const double cells : {0.0, 0.25, 0.5, 15.99, 79.7, -1e-20}) {
            const double place = cells / 40;
            const std::size_t count = cells == 0.25 ? 20'000 : 1;
            const PowerSpectrum got =
                estimator.measure(Particles{std::vector(count, Vector3{place, place, place})});
            EXPECT_LE(worst_error(got.power, std::vector(32, 8.0)), tolerance) << cells;
            EXPECT_DOUBLE_EQ(got.shot_noise, 8 / static_cast<double>(count));
        }
    }
}

TEST_P(Power, AThinSheetHasAllItsPowerInTheTwoModesAcrossIt) {
    constexpr int side = 160;
    for (const double tolerance : {1e-2, 1e-3, 1e-4}) {
        PowerEstimator estimator{device, {.grid = 64, .tolerance = tolerance}};
        for (std::size_t step = 0; step < 10; ++step) {
            Particles sheet;
            for (int index = 0; index < side * side; ++index) {
                const int row = index / side;
                Vector3 position{static_cast<double>(step) / 800, 1.0 * row / side,
                                 1.0 * (index % side) / side};
                std::swap(position[0], position.at(step % 3));
                sheet.positions.push_back(position);
            }
            const PowerSpectrum got = estimator.measure(sheet);
            std::vector<double> expected;
            std::ranges::transform(got.modes, std::back_inserter(expected),
                                   [](auto modes) { return 2 / static_cast<double>(modes); });
            EXPECT_LE(worst_error(got.power, expected), tolerance) << step;
        }
    }
}

TEST_P(Power, ALatticeDisplacedByAWaveHasBesselsHarmonics) {
    // Under x + a sin(k x), the nth harmonic has the amplitude J_n(n k a), at two modes.
    constexpr std::size_t side = 48;
    constexpr double ka = 0.1;
    Particles lattice;
    for (std::size_t index = 0; index < side * side * side; ++index) {
        const auto at = [&](std::size_t step) {
            return static_cast<double>(index / step % side) / side;
        };
        lattice.positions.push_back({at(1),
                                     at(side) + ka / (5 * two_pi) * std::sin(5 * two_pi * at(side)),
                                     at(side * side)});
    }
    const PowerSpectrum got =
        PowerEstimator{device, {.grid = 32, .tolerance = 1e-4}}.measure(lattice);
    for (std::size_t shell = 1; shell <= 16; ++shell) {
        const double harmonic = static_cast<double>(shell) / 5;
        const double expected =
            shell % 5 == 0 ? 2 * std::pow(std::cyl_bessel_j(harmonic, harmonic * ka), 2) : 0;
        EXPECT_NEAR(got.power[shell - 1] * static_cast<double>(got.modes[shell - 1]), expected,
                    1e-3 * expected + 1e-8);
    }
}

TEST_P(Power, MassesMaySpanManyDecadesInAnyUnit) {
    Particles particles = scattered(200, 1, 1);
    double squares = 0;
    for (std::size_t index = 0; index < particles.size(); ++index) {
        particles.masses[index] = index % 9 == 0 ? 0 : std::pow(10, 36 + index % 9);
        squares += std::pow(particles.masses[index], 2);
    }
    const PowerOptions options{.grid = 16, .tolerance = 1e-4};
    const PowerSpectrum got = PowerEstimator{device, options}.measure(particles);
    EXPECT_LE(worst_error(got.power, direct_power(particles, options).power), 1e-4);
    EXPECT_NEAR(got.shot_noise, squares / std::pow(particles.mass(), 2), 1e-14);
}

TEST_P(Power, ViewsOfEitherPrecisionGiveTheDirectSum) {
    const Particles particles = scattered(300, 1, 1);
    const PowerOptions options{.grid = 16, .tolerance = 1e-3};
    const PowerSpectrum expected = direct_power(particles, options);
    PowerEstimator estimator{device, options};
    const auto check = [&]<class Real>(Real /*zero*/) {
        std::vector<Real> positions;
        for (const Vector3& position : particles.positions) {
            positions.insert(positions.end(), position.begin(), position.end());
        }
        const std::vector<Real> masses(particles.masses.begin(), particles.masses.end());
        const PowerSpectrum got = estimator.measure(device.upload(std::span{positions}, {300, 3}),
                                                    device.upload(std::span{masses}));
        EXPECT_LE(worst_error(got.power, expected.power), 1e-3);
    };
    check(0.0F);
    check(0.0);
}

TEST_P(Power, SlowCopiesOfTheParticlesInSeveralBatchesChangeOnlyTheShotNoise) {
    constexpr std::size_t copies = 170'000;
    const Particles few = scattered(100, 1, 1);
    Particles many;
    for (std::size_t copy = 0; copy < copies; ++copy) {
        many.positions.insert(many.positions.end(), few.positions.begin(), few.positions.end());
        many.masses.insert(many.masses.end(), few.masses.begin(), few.masses.end());
    }
    const PowerOptions options{.grid = 32};
    PowerEstimator estimator{device, options};
    const PowerSpectrum got = estimator.measure(many);
    EXPECT_LE(worst_error(got.power, direct_power(few, options).power), options.tolerance);
    EXPECT_NEAR(got.shot_noise * copies / estimator.measure(few).shot_noise, 1, 1e-9);
}

TEST_P(Power, MistakesAreNamedAndLeaveTheEstimatorUsable) {
    PowerEstimator estimator{device, {.grid = 8}};
    const auto error = [&](const Particles& particles) {
        return error_from<ArgumentError>([&] { static_cast<void>(estimator.measure(particles)); });
    };
    EXPECT_THAT(error({}), HasSubstr("at least one particle"));
    EXPECT_THAT(error({{{0, 0, 0}, {0, NAN, 0}}}), HasSubstr("coordinate that is not finite"));
    EXPECT_THAT(error({{{0, 0, -HUGE_VAL}}}), HasSubstr("coordinate that is not finite"));
    EXPECT_THAT(error({{{0, 0, 0}, {0, 0, 0}}, {2, -1}}), HasSubstr("negative"));
    EXPECT_THAT(error({{{0, 0, 0}}, {0}}), HasSubstr("total mass of 0"));
    EXPECT_THAT(error({{{0, 0, 0}}, {1, 1}}), HasSubstr("1 positions, but 2 masses"));
    EXPECT_THAT(error_from<ArgumentError>(
                    [&] { static_cast<void>(estimator.measure(device.allocate<float>({3, 4}))); }),
                HasSubstr("n x 3"));
    EXPECT_NEAR(estimator.measure(lone({1e300, 0, 0}, 0)).power[0], 1, 1e-2);
    for (const PowerOptions& options :
         {PowerOptions{.grid = 1}, {.grid = 1025}, {.tolerance = 1e-5}, {.box = {1, 0, 1}}}) {
        EXPECT_THROW((PowerEstimator{device, options}), ArgumentError);
    }
}

}  // namespace
}  // namespace twiddle::test::power_test
