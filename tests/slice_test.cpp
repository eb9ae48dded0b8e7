// Slices, line-of-sight velocities, and finding an object.
#include <cmath>
#include <numbers>
#include <random>

#include "support/devices.hpp"
#include "support/particles.hpp"
#include "twiddle/locate.hpp"

namespace twiddle::test::slice_test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

TWIDDLE_ON_EACH_DEVICE(Slices);

/// The density at the centre of each pixel, by summing the textbook kernels.
std::vector<double> sampled(const Particles& particles, Kernel kernel, const Camera& camera) {
    std::vector<double> pixels(camera.rows * camera.columns);
    for (std::size_t pixel = 0; pixel < pixels.size(); ++pixel) {
        const std::size_t row = pixel / camera.columns;
        const double x =
            (static_cast<double>(pixel % camera.columns) + 0.5) * camera.pixel() - camera.width / 2;
        const double y = (static_cast<double>(row) + 0.5) * camera.pixel() - camera.height() / 2;
        for (std::size_t index = 0; index < particles.size(); ++index) {
            const auto part = [&](std::size_t axis) {
                return camera.center[axis] + x * camera.rotation.right[axis] +
                       y * camera.rotation.up[axis] - particles.positions[index][axis];
            };
            const double radius = particles.radii[index];
            pixels[pixel] += particles.masses[index] *
                             density_at(kernel, std::hypot(part(0), part(1), part(2)) / radius) /
                             std::pow(radius, 3);
        }
    }
    return pixels;
}

TEST_P(Slices, APixelIsTheSumOfTheKernelsAtItsCentre) {
    const Particles particles = scattered(300, 0.03, 0.5);
    const Camera camera{.center = {0.1, 0, -0.05},
                        .columns = 24,
                        .rows = 17,
                        .rotation = Rotation{}.turned({20, 50, -10})};
    for (const Kernel kernel : all_kernels) {
        Renderer renderer{device, particles, {.kernel = kernel}};
        EXPECT_LE(image_error(renderer.slice(camera).pixels, sampled(particles, kernel, camera)),
                  2e-6)
            << to_string(kernel);
    }
}

TEST_P(Slices, SlowAParticleThatIsLargerThanItsBoxIsItsFourierSeries) {
    Renderer renderer{device, lone({0.2, 0.9, 0.4}, 2.8), {.kernel = Kernel::gaussian}};
    Camera camera{.width = 1, .columns = 8, .rows = 8, .box = Vector3{1, 1, 1}};
    const auto series = [](double offset) {
        return 1 + 2 * std::exp(-std::pow(std::numbers::pi * 2.8 / 3, 2)) *
                       std::cos(2 * std::numbers::pi * offset);
    };
    std::vector<double> expected;
    for (int row = 0; row < 8; ++row) {
        for (int column = 0; column < 8; ++column) {
            expected.push_back(series((column - 3.5) / 8 - 0.2) * series((row - 3.5) / 8 - 0.9) *
                               series(0.4));
        }
    }
    EXPECT_THAT(renderer.slice(camera).pixels, Pointwise(DoubleNear(2e-6), expected));
    camera.depth = 1;
    EXPECT_THROW(static_cast<void>(renderer.slice(camera)), ArgumentError);
}

TEST_P(Slices, PointsOnThePlaneAddNothing) {
    Renderer renderer{device, lone({0, 0, 0}, 0)};
    EXPECT_THAT(renderer.slice({.columns = 3, .rows = 3}).pixels, testing::Each(0));
}

TEST_P(Slices, TheLineOfSightVelocityFollowsTheCamera) {
    const Particles pair{{{0, 0, 0}, {0, 0, 0}}, {1, 3}, {1, 1}, {}, {{4, 8, 12}, {0, 0, -8}}};
    Renderer renderer{device, pair};
    for (const auto& [axis, away] : {std::pair{'x', -1.0}, {'y', 2.0}, {'z', 3.0}}) {
        Camera camera{.columns = 3, .rows = 3, .rotation = Rotation::along(axis)};
        EXPECT_THAT(renderer.weighted(camera, Weight::line_of_sight_velocity).mean().pixels,
                    testing::Each(DoubleNear(away, 1e-5)));
        camera.velocity = {1, 2, -3};
        EXPECT_THAT(renderer.weighted_slice(camera, Weight::line_of_sight_velocity).mean().pixels,
                    testing::Each(DoubleNear(0, 1e-5)));
    }
    EXPECT_THAT(error_from<ArgumentError>([&] { static_cast<void>(renderer.weighted({})); }),
                testing::HasSubstr("values"));
}

TEST(Locate, SlowASmallDenseClumpBeatsALargeCloudThatIsSampled) {
    std::mt19937 random{1};
    std::normal_distribution<double> normal;
    Particles particles;
    for (int index = 0; index < 200'000; ++index) {
        const auto [middle, size] = index % 400 == 0 ? std::pair{2.0, 0.02} : std::pair{0.0, 1.0};
        particles.positions.push_back(
            {middle + size * normal(random), size * normal(random), size * normal(random)});
    }
    particles.masses.assign(particles.size(), 1);
    EXPECT_THAT(densest_point(particles), Pointwise(DoubleNear(0.01), Vector3{2, 0, 0}));
}

TEST(Locate, AHeavyParticleInAHalosOutskirtsIsNotItsDensestPoint) {
    Particles halo = make_halo(5000);
    halo.positions.push_back({2, 0, 0});
    halo.masses.push_back(1000 * halo.masses.front());
    EXPECT_THAT(densest_point(halo), Pointwise(DoubleNear(0.05), Vector3{0, 0, 0}));
}

TEST(Locate, ALoneParticleIsItsOwnCentreAndNoMassHasNone) {
    EXPECT_EQ(densest_point(lone({1, 2, 3}, 0)), (Vector3{1, 2, 3}));
    EXPECT_THROW(center_of_mass({{{1, 2, 3}}, {0}}), ArgumentError);
}

TEST(Locate, ARotationsAnglesGiveItBack) {
    for (const Vector3& axis : {Vector3{1, 2, -3}, {1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, 0, -1}}) {
        for (const Rotation& rotation : {Rotation::face_on(axis), Rotation::edge_on(axis)}) {
            const Rotation again = Rotation{}.turned(rotation.degrees());
            EXPECT_THAT(again.right, Pointwise(DoubleNear(1e-12), rotation.right));
            EXPECT_THAT(again.up, Pointwise(DoubleNear(1e-12), rotation.up));
        }
    }
}

}  // namespace
}  // namespace twiddle::test::slice_test
