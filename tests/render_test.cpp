// Views, boxes, maps and mistakes.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/devices.hpp"
#include "support/particles.hpp"

namespace twiddle::test::render_test {
namespace {

using testing::HasSubstr;

TWIDDLE_ON_EACH_DEVICE(Render);

Camera square(std::size_t side, double width = 1) {
    return {.width = width, .columns = side, .rows = side};
}

/// The particles, and their copies in the eight unit boxes around.
Particles tiled(const Particles& particles) {
    Particles copies;
    for (const double y : {-1, 0, 1}) {
        for (const double x : {-1, 0, 1}) {
            for (std::size_t index = 0; index < particles.size(); ++index) {
                copies.positions.push_back(
                    {particles.positions[index][0] + x, particles.positions[index][1] + y, 0});
                copies.masses.push_back(particles.masses[index]);
                copies.radii.push_back(particles.radii[index]);
            }
        }
    }
    return copies;
}

TEST_P(Render, SlowAFineImageBinnedIsTheCoarseOne) {
    Renderer renderer{device, scattered(2000, 1e-3, 0.4)};
    const Image fine = renderer.image(square(512));
    std::vector<double> binned(128 * 128);
    for (std::size_t index = 0; index < fine.pixels.size(); ++index) {
        binned[index / 512 / 4 * 128 + index % 512 / 4] += fine.pixels[index] / 16;
    }
    EXPECT_LE(image_error(binned, renderer.image(square(128)).pixels), 1e-4);
}

TEST_P(Render, AParticleInABoxsCornerShowsAsFourQuarters) {
    for (const double radius : {0.05, 0.3}) {
        Camera camera{
            .center = {0.5, 0.5, 0.5}, .columns = 64, .rows = 64, .box = Vector3{1, 1, 1}};
        Renderer renderer{device, lone({0, 0, 0}, radius)};
        const Image image = renderer.image(camera);
        std::array<double, 4> quarters{};
        std::vector<double> rolled(image.pixels.size());
        for (std::size_t index = 0; index < rolled.size(); ++index) {
            quarters.at(index / 64 / 32 * 2 + index % 64 / 32) += image.pixels[index] / (64 * 64);
            rolled[(index / 64 + 32) % 64 * 64 + (index + 32) % 64] = image.pixels[index];
        }
        EXPECT_THAT(quarters, testing::Each(testing::DoubleNear(0.25, 1e-5)));
        camera.center = {0, 0, 0};
        EXPECT_LE(image_error(rolled, renderer.image(camera).pixels), 1e-4);
    }
}

TEST_P(Render, ABoxRepeatsAcrossAnyViewAlongItsAxes) {
    const Particles particles = scattered(40, 0.01, 0.45);
    Renderer renderer{device, particles};
    for (Camera camera :
         {square(48), square(5), square(48, 1.7), Camera{{0.45, -0.5, 0}, 0.4, 40, 30}}) {
        const std::vector<double> expected =
            splatted_image(tiled(particles), Kernel::cubic, camera);
        camera.box = {1, 1, 1};
        EXPECT_LE(image_error(renderer.image(camera).pixels, expected), 2e-4) << camera.width;
    }
}

TEST_P(Render, ParticlesOutsideTheViewLeaveNoGhost) {
    const Particles outside{
        {{0.52, 0, 0}, {0, -0.81, 0}, {1, 0, 0}, {1e30, 0, 0}, {-3e9, 7e140, 0}},
        {1, 1, 1, 1, 1},
        {0.01, 0.3, 0.1, 1, 0}};
    const Particles astride = lone({0.55, 0, 0}, 0.3);
    const std::vector<double> expected = splatted_image(astride, Kernel::cubic, square(64));
    for (const RenderMethod method :
         {RenderMethod::hybrid, RenderMethod::fourier, RenderMethod::direct}) {
        Renderer renderer{device, outside, {.method = method}};
        EXPECT_THAT(renderer.image(square(64)).pixels, testing::Each(0));
        EXPECT_NEAR(renderer.spectrum(square(64)).front().real(), 5, 1e-5);
        // All but the hybrid sample a pixel at its middle, which is not quite its mean.
        EXPECT_LE(
            image_error(Renderer{device, astride, {.method = method}}.image(square(64)).pixels,
                        expected),
            method == RenderMethod::hybrid ? 1e-4 : 5e-3);
    }
}

TEST_P(Render, AnExactImageIsTheInverseOfTheSpectrum) {
    const Particles particles = scattered(20, 0.01, 0.4);
    const Camera camera{.width = 2, .columns = 21, .rows = 25};
    const auto bins = summed_spectrum(particles, Kernel::cubic, camera);
    std::vector<double> expected;
    for (int y = -12; y <= 12; ++y) {
        for (int x = -10; x <= 10; ++x) {
            double sum = 0;
            for (int index = 0; index < std::ssize(bins); ++index) {
                const int row = index / 11;
                const double turns = (index % 11) * x / 21.0 + row * y / 25.0;
                sum += (index % 11 == 0 ? 1 : 2) *
                       std::real(bins[static_cast<std::size_t>(index)] *
                                 std::polar(1.0, 2 * std::numbers::pi * turns));
            }
            expected.push_back(sum / (camera.width * camera.height()));
        }
    }
    for (const RenderMethod method : {RenderMethod::fourier, RenderMethod::direct}) {
        Renderer renderer{device, particles, {.method = method, .tolerance = 1e-5}};
        EXPECT_LE(image_error(renderer.image(camera).pixels, expected), 1e-5);
    }
}

TEST_P(Render, RotationsShowWhatTheySay) {
    const Particles particles = scattered(50, 0.02, 0.3);
    Renderer renderer{device, particles};
    const auto expect_view = [&](const Rotation& rotation, const auto& place) {
        Particles moved = particles;
        std::ranges::transform(moved.positions, moved.positions.begin(), place);
        Camera camera{.columns = 48, .rows = 30};
        const std::vector<double> expected = splatted_image(moved, Kernel::cubic, camera);
        camera.rotation = rotation;
        EXPECT_LE(image_error(renderer.image(camera).pixels, expected), 2e-4);
    };
    expect_view(Rotation::along('z'), [](const Vector3& at) { return at; });
    expect_view(Rotation::along('x'), [](const Vector3& at) { return Vector3{at[1], at[2], 0}; });
    expect_view(Rotation::along('y'), [](const Vector3& at) { return Vector3{at[0], at[2], 0}; });
    expect_view(Rotation{}.turned({90, 0, 30}), [](const Vector3& at) {
        const double cosine = std::numbers::sqrt3 / 2;
        return Vector3{at[0] * cosine + at[2] / 2, at[0] / 2 - at[2] * cosine, 0};
    });
    expect_view(Rotation{}.turned({0, 0, 0}), [](const Vector3& at) { return at; });
}

TEST_P(Render, TheImageDoesNotDependOnTheOriginOrTheUnits) {
    const Particles particles = scattered(100, 0.01, 0.5);
    const Image expected = Renderer{device, particles}.image(square(40));
    for (const auto& [offset, length, mass] :
         {std::array{1e6, 1.0, 1.0}, {0, 3e24, 2e45}, {0, 1e-40, 1e-60}}) {
        Particles moved = particles;
        for (std::size_t index = 0; index < moved.size(); ++index) {
            std::ranges::for_each(moved.positions[index],
                                  [&](double& x) { x = x * length + offset; });
            moved.radii[index] *= length;
            moved.masses[index] *= mass;
        }
        Image image = Renderer{device, moved}.image({{offset, offset, offset}, length, 40, 40});
        std::ranges::for_each(image.pixels,
                              [&](double& pixel) { pixel *= length * length / mass; });
        EXPECT_LE(image_error(image.pixels, expected.pixels), 1e-5);
    }
}

TEST_P(Render, ASlabKeepsTheParticlesWhoseCentresAreInIt) {
    Renderer renderer{device, {{{0, 0, 0.1}, {0, 0, 0.3}, {0, 0, 0.95}}, {1, 2, 4}, {0.3, 0.3, 0}}};
    Camera camera{.columns = 32, .rows = 32, .depth = 0.4};
    EXPECT_NEAR(renderer.image(camera).mass_in_view, 1, 1e-5);
    camera.box = {1, 1, 1};
    EXPECT_NEAR(renderer.image(camera).mass_in_view, 5, 1e-5);
    EXPECT_NEAR(renderer.spectrum(camera).front().real(), 5, 1e-5);
}

/// A Gaussian through a Gaussian beam is a Gaussian, whose variance is the sum.
TEST_P(Render, ABeamWidensAGaussian) {
    constexpr double radius = 0.2;
    constexpr double beam = 0.15;
    const double wider = std::sqrt(radius * radius + 18 * beam * beam / (8 * std::numbers::ln2));
    const Vector3 place{0.55, -0.2, 0};
    Renderer renderer{device, lone(place, radius), {Kernel::gaussian}};
    const Camera sharp = square(36);
    Camera camera = sharp;
    camera.beam = beam;
    EXPECT_LE(image_error(renderer.image(camera).pixels,
                          splatted_image(lone(place, wider), Kernel::gaussian, sharp)),
              2e-4);
    EXPECT_LE(spectrum_error(renderer.spectrum(camera),
                             summed_spectrum(lone(place, wider), Kernel::gaussian, sharp)),
              1e-4);
    camera.box = {1, 1, 1};
    EXPECT_LE(image_error(renderer.image(camera).pixels,
                          splatted_image(tiled(lone(place, wider)), Kernel::gaussian, sharp)),
              2e-4);
}

TEST_P(Render, AWeightedMeanIsTheQuotientOfTwoImages) {
    Particles particles{
        {{-0.1, 0, 0}, {0.1, 0, 0}, {0, 0.05, 0}}, {1, 3, 0.1}, {0.3, 0.3, 0.05}, {1e4, 3e4, 9e4}};
    const Image mean = Renderer{device, particles}.weighted(square(64)).mean();
    const std::vector<double> density = splatted_image(particles, Kernel::cubic, square(64));
    std::ranges::transform(particles.masses, particles.values, particles.masses.begin(),
                           std::multiplies{});
    const std::vector<double> weighted = splatted_image(particles, Kernel::cubic, square(64));
    const double peak = std::ranges::max(density);
    for (std::size_t index = 0; index < density.size(); ++index) {
        if (density[index] == 0) {
            EXPECT_TRUE(std::isnan(mean.pixels[index]));
        } else if (density[index] > 0.02 * peak) {
            EXPECT_NEAR(mean.pixels[index] * density[index] / weighted[index], 1, 1e-3);
        }
    }
}

TEST_P(Render, AWeightedMeanHoldsNoneOfAParticleThatDoesNotReach) {
    const Particles particles{{{0, 0, 0}, {0.25, 0.25, 0}, {0.25, 0.25, 0}, {0.25, 0.25, 0}},
                              {1, 1, 1, 1},
                              {2, 0.08, 0.01, 1e-4},
                              {1, 1e8, 1e8, 1e8}};
    for (const Kernel kernel : {Kernel::cubic, Kernel::wendland_c6, Kernel::gaussian}) {
        const Camera camera{.columns = 70, .rows = 70};
        const Image mean = Renderer{device, particles, {.kernel = kernel}}.weighted(camera).mean();
        for (std::size_t index = 0; index < mean.pixels.size() / 2; ++index) {
            ASSERT_NEAR(mean.pixels[index], 1, 1e-5);
        }
        EXPECT_NEAR(mean.pixels[52 * 70 + 52] / 1e8, 1, 1e-2);
    }
}

TEST_P(Render, ResultsCanStayOnTheDevice) {
    const Particles particles = scattered(30, 0.02, 0.4);
    const Camera camera{.columns = 30, .rows = 20};
    Renderer renderer{device, particles};
    const auto pixels = device.allocate<double>({20, 30});
    const auto bins = device.allocate<std::complex<double>>({20, 16});
    renderer.image(camera, pixels);
    renderer.spectrum(camera, bins);
    EXPECT_LE(
        image_error(device.download(pixels), splatted_image(particles, Kernel::cubic, camera)),
        2e-4);
    EXPECT_LE(
        spectrum_error(device.download(bins), summed_spectrum(particles, Kernel::cubic, camera)),
        1e-4);
    EXPECT_THAT(error_from<ArgumentError>([&] { renderer.image(square(30), pixels); }),
                HasSubstr("[30 x 30]"));
}

TEST_P(Render, MistakesAreNamed) {
    const auto fault_in = [&](const auto& spoil) {
        Particles particles = scattered(9, 0.1, 0.2);
        spoil(particles);
        return error_from<ArgumentError>([&] { const Renderer renderer{device, particles}; });
    };
    EXPECT_THAT(fault_in([](Particles& all) { all.positions[7][2] = NAN; }),
                HasSubstr("particle 7 has a coordinate of nan"));
    EXPECT_THAT(fault_in([](Particles& all) { all.radii[3] = -1; }),
                HasSubstr("particle 3 has a radius of -1"));
    EXPECT_THAT(fault_in([](Particles& all) { all.masses.pop_back(); }), HasSubstr("8 masses"));
    EXPECT_THAT(fault_in([](Particles& all) { all = {}; }), HasSubstr("no particles"));
    EXPECT_THROW((Renderer{device, lone({}, 1), {.tolerance = 1e-6}}), ArgumentError);

    Renderer renderer{device, lone({}, 0.2)};
    const auto fault_of = [&](const Camera& camera) {
        return error_from<ArgumentError>([&] { (void)renderer.image(camera); });
    };
    EXPECT_THAT(fault_of(square(100000)), HasSubstr("8192"));
    EXPECT_THAT(fault_of(square(8, 0)), HasSubstr("width"));
    EXPECT_THAT(fault_of(square(8, 1e-12)), HasSubstr("widen the view"));
    EXPECT_THAT(fault_of({.rotation = {.right = {1, 1, 0}}}), HasSubstr("orthonormal"));
    EXPECT_THAT(fault_of({.box = Vector3{1e-3, 1e-3, 1e-3}}), HasSubstr("copies"));
    EXPECT_THAT(fault_of({.beam = 10}), HasSubstr("beam"));
    EXPECT_THROW((void)renderer.weighted(square(8)), ArgumentError);
    EXPECT_NEAR(renderer.image(square(8)).mass_in_view, 1, 1e-5);
}

TEST(Neighbors, EqualThoseOfAFullSearch) {
    const std::vector<Vector3> positions = scattered(2500, 1, 1).positions;
    for (const bool wraps : {false, true}) {
        const std::vector<double> radii = neighbor_radii(
            positions,
            {.box = wraps ? std::optional{Vector3{1, 1, 1}} : std::nullopt, .threads = 3});
        for (std::size_t index = 0; index < positions.size(); index += 17) {
            std::vector<double> distances;
            for (const Vector3& other : positions) {
                const auto gap = [&](std::size_t axis) {
                    return std::remainder(other[axis] - positions[index][axis], wraps ? 1 : 9);
                };
                distances.push_back(std::hypot(gap(0), gap(1), gap(2)));
            }
            std::ranges::nth_element(distances, distances.begin() + 32);
            EXPECT_NEAR(radii[index], distances[32], 1e-14);
        }
    }
}

TEST(Neighbors, FewOrCoincidentParticlesHaveRadii) {
    EXPECT_THAT(neighbor_radii(std::vector<Vector3>{{1, 2, 3}}), testing::ElementsAre(0));
    EXPECT_THAT(neighbor_radii(std::vector<Vector3>{{0, 0, 0}, {3, 0, 0}, {0, 4, 0}}),
                testing::ElementsAre(4, 5, 5));
    EXPECT_EQ(std::ranges::max(neighbor_radii(std::vector<Vector3>(100'000))), 0);
}

TEST(Halo, HasHernquistsProfileAndRadiiThatHold32) {
    const Particles halo = make_halo(20'000);
    const auto inside = std::ranges::count_if(
        halo.positions, [](const Vector3& at) { return std::hypot(at[0], at[1], at[2]) < 1; });
    EXPECT_NEAR(static_cast<double>(inside), 20'000 * 0.25 * (21.0 * 21) / (20 * 20), 250);
    std::vector<double> ratios = neighbor_radii(halo.positions);
    std::ranges::transform(ratios, halo.radii, ratios.begin(), std::divides{});
    std::ranges::sort(ratios);
    EXPECT_NEAR(ratios[ratios.size() / 2], 1, 0.02);
    EXPECT_EQ(make_halo(20'000, 1, 777, 5).positions.at(0), halo.positions[777]);
}

TEST(RenderOnCpu, ACrowdedRowIsSharedOutAndLosesNothing) {
    Particles crowd = scattered(10, 0.02, 0.2);
    const Camera camera{.width = 1.5, .columns = 40, .rows = 40};
    const std::vector<double> expected = splatted_image(crowd, Kernel::cubic, camera);
    constexpr std::size_t copies = 9000;
    for (std::size_t index = 0; index < 10 * (copies - 1); ++index) {
        crowd.positions.push_back(crowd.positions[index]);
        crowd.radii.push_back(crowd.radii[index]);
        crowd.masses.push_back(crowd.masses[index]);
    }
    std::ranges::transform(crowd.masses, crowd.masses.begin(),
                           [](double mass) { return mass / copies; });
    EXPECT_LT(image_error(Renderer{Device::cpu(16), crowd}.image(camera).pixels, expected), 1e-3);
}

}  // namespace
}  // namespace twiddle::test::render_test
