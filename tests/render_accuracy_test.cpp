// The renderer's promises of accuracy.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/devices.hpp"
#include "support/particles.hpp"

namespace twiddle::test::render_accuracy_test {
namespace {

TWIDDLE_ON_EACH_DEVICE(RenderAccuracy);

constexpr std::array tolerances{1e-2, 1e-3, 1e-4, 1e-5};

double percentile_error(const Image& image, const std::vector<double>& expected, double share) {
    std::vector<double> errors;
    for (std::size_t index = 0; index < expected.size(); ++index) {
        errors.push_back(std::abs(image.pixels.at(index) / expected[index] - 1));
    }
    std::ranges::sort(errors);
    return errors[static_cast<std::size_t>(share * static_cast<double>(errors.size()))];
}

TEST(Kernels, TransformsEqualQuadrature) {
    for (const Kernel kernel : all_kernels) {
        EXPECT_EQ(parse_kernel(to_string(kernel)), kernel);
        EXPECT_EQ(kernel_transform(kernel, 0), 1);
        for (int step = 0; step < 60; ++step) {
            const double cycles = 20 * std::pow(0.85, step);
            EXPECT_NEAR(kernel_transform(kernel, cycles), transform_by_quadrature(kernel, cycles),
                        2e-8)
                << to_string(kernel) << " at " << cycles;
        }
    }
    EXPECT_EQ(parse_kernel("Wendland C4"), Kernel::wendland_c4);
    EXPECT_THROW(parse_kernel("wendland"), ArgumentError);
}

/// One particle, seen at pixel sizes that take its radius from 0.05 pixels to beyond the view.
TEST_P(RenderAccuracy, SlowALoneParticleKeepsEachTolerance) {
    const Particles particle = lone({0.3217, -0.1109, 0}, 1);
    for (const Kernel kernel : all_kernels) {
        for (const double tolerance : tolerances) {
            Renderer renderer{device, particle, {kernel, RenderMethod::fourier, tolerance}};
            for (const double pixels : {0.05, 0.7, 1.9, 3.3, 5.1, 7.9, 8.0, 9.1, 12.0, 15.9, 16.0,
                                        23.0, 32.1, 70.0, 150.0, 900.0}) {
                const Camera camera{.width = 64 / pixels, .columns = 64, .rows = 60};
                EXPECT_LE(spectrum_error(renderer.spectrum(camera),
                                         summed_spectrum(particle, kernel, camera)),
                          tolerance)
                    << to_string(kernel) << ", " << pixels << " pixels";
            }
        }
    }
}

TEST_P(RenderAccuracy, RadiiOverThreeDecadesKeepEachTolerance) {
    const Particles particles = scattered(600, 1e-3, 1);
    const Camera camera{.center = {0.1, 0.2, 0}, .width = 0.9, .columns = 100, .rows = 81};
    const auto expected = summed_spectrum(particles, Kernel::cubic, camera);
    for (const double tolerance : tolerances) {
        Renderer renderer{
            device, particles, {.method = RenderMethod::fourier, .tolerance = tolerance}};
        EXPECT_LE(spectrum_error(renderer.spectrum(camera), expected), tolerance);
    }
    std::vector<std::size_t> indices(expected.size() / 40);
    std::iota(indices.begin(), indices.end(), 2030);
    EXPECT_LE(spectrum_error(exact_bins(particles, Kernel::cubic, camera, indices),
                             std::span{expected}.subspan(2030, indices.size())),
              1e-12);
}

TEST_P(RenderAccuracy, TheDirectSumIsGoodForEachKernel) {
    const Particles particles = scattered(100, 1e-3, 3);
    const Camera camera{.columns = 70, .rows = 67};
    for (const Kernel kernel : all_kernels) {
        Renderer renderer{device, particles, {kernel, RenderMethod::direct}};
        EXPECT_LE(
            spectrum_error(renderer.spectrum(camera), summed_spectrum(particles, kernel, camera)),
            1e-5)
            << to_string(kernel);
    }
}

TEST_P(RenderAccuracy, RaggedCountsAndSizesGiveTheSumEveryTime) {
    for (const std::size_t count : {1U, 255U, 257U}) {
        const Particles particles = scattered(count, 0.01, 0.5);
        for (const RenderMethod method : {RenderMethod::direct, RenderMethod::fourier}) {
            Renderer renderer{device, particles, {.method = method, .tolerance = 1e-5}};
            for (const auto& [columns, rows] : {std::pair{1U, 1U}, {33, 65}, {33, 65}, {2, 7}}) {
                const Camera camera{.columns = columns, .rows = rows};
                EXPECT_LE(spectrum_error(renderer.spectrum(camera),
                                         summed_spectrum(particles, Kernel::cubic, camera)),
                          1e-5)
                    << count << " particles, " << columns << " x " << rows;
            }
        }
    }
}

TEST_P(RenderAccuracy, SlowAMillionInACuspKeepEachTolerance) {
    const Particles halo = make_halo(1'000'000);
    const Camera camera{.center = {0.01, 0.02, 0}, .width = 16, .columns = 512, .rows = 512};
    // The lowest frequencies, which hold most of the power, and then some all the way up.
    std::vector<std::size_t> indices{0, 1, 2, 257, 258, 511 * 257 + 1};
    for (std::size_t k = 3; k < 257; k += k / 2) {
        indices.insert(indices.end(), {k * 257 + k / 3, (512 - k / 2) * 257 + k});
    }
    std::vector<std::complex<double>> expected;
    for (const std::size_t index : indices) {
        expected.push_back(summed_bin(halo, Kernel::cubic, camera, index));
    }
    for (const double tolerance : tolerances) {
        const auto bins = Renderer{device, halo, {.tolerance = tolerance}}.spectrum(camera);
        std::vector<std::complex<double>> got;
        std::ranges::transform(indices, std::back_inserter(got),
                               [&](std::size_t index) { return bins[index]; });
        EXPECT_LE(spectrum_error(got, expected), tolerance);
    }
}

/// Equal terms round the same way, so this is the worst case for a sum in floats.
TEST_P(RenderAccuracy, SlowAMillionInOnePlaceAddUp) {
    constexpr std::size_t count = 1'000'000;
    const Vector3 place{0.123, -0.321, 0};
    const Particles one{{place}, {count}, {0.1}};
    const Particles many{std::vector(count, place), std::vector<double>(count, 1),
                         std::vector(count, 0.1)};
    const Camera camera{.columns = 16, .rows = 16};
    for (const RenderMethod method : {RenderMethod::hybrid, RenderMethod::direct}) {
        Renderer renderer{device, many, {.method = method, .tolerance = 1e-5}};
        EXPECT_LE(
            spectrum_error(renderer.spectrum(camera), summed_spectrum(one, Kernel::cubic, camera)),
            1e-5);
        EXPECT_NEAR(renderer.image(camera).mass_in_view / count, 1, 1e-5);
    }
}

TEST_P(RenderAccuracy, SlowAHybridHaloEqualsItsRealSpaceImage) {
    const Particles halo = make_halo(20'000);
    Renderer renderer{device, halo};
    // The whole halo, its middle, and a zoom in which most particles are larger than the view.
    for (const double width : {26.0, 5.0, 0.3}) {
        const Camera camera{.center = {0.1, 0, 0}, .width = width, .columns = 160, .rows = 140};
        const Image image = renderer.image(camera);
        EXPECT_LE(percentile_error(image, splatted_image(halo, Kernel::cubic, camera), 0.99), 1e-3)
            << width;
        EXPECT_GT(std::ranges::min(image.pixels), 0);
    }
}

TEST_P(RenderAccuracy, EachKernelsHybridImageEqualsItsRealSpaceImage) {
    const Particles particles = scattered(300, 0.005, 1);
    const Camera camera{.width = 0.8, .columns = 50, .rows = 41};
    for (const Kernel kernel : all_kernels) {
        const Image image = Renderer{device, particles, {kernel}}.image(camera);
        EXPECT_LE(percentile_error(image, splatted_image(particles, kernel, camera), 0.99), 1e-3)
            << to_string(kernel);
    }
}

TEST_F(OnGpu, TheOldestCardDepositsTheSameImage) {
    const AsOldestCard oldest;
    const Particles particles = scattered(3000, 0.002, 0.2);
    const Camera camera{.width = 0.9, .columns = 40, .rows = 33};
    const Image image = Renderer{device, particles}.image(camera);
    EXPECT_LE(percentile_error(image, splatted_image(particles, Kernel::cubic, camera), 0.99),
              1e-3);
}

TEST_P(RenderAccuracy, ALoneParticleOfAnySizeHasItsShape) {
    const Particles particle = lone({0.37, 0.11, 0}, 1);
    Renderer renderer{device, particle};
    for (const double pixels :
         {0.4, 2.0, 5.0, 7.99, 8.0, 12.0, 16.0, 60.0, 127.0, 128.0, 1000.0, 1100.0, 1e5, 1e8}) {
        const Camera camera{.center = {0.3, 0, 0}, .width = 64 / pixels, .columns = 64, .rows = 64};
        EXPECT_LE(image_error(renderer.image(camera).pixels,
                              splatted_image(particle, Kernel::cubic, camera)),
                  1e-3)
            << pixels;
    }
}

TEST_P(RenderAccuracy, ALoneParticleKeepsItsMass) {
    for (const Kernel kernel : {Kernel::cubic, Kernel::gaussian}) {
        Renderer renderer{device, lone({0, 0, 0}, 1), {kernel}};
        for (const double pixels : {0.01, 0.3, 1.0, 3.0, 7.0, 8.0, 20.0, 50.0}) {
            // On a pixel's corner, edge and centre.
            for (const auto& [x, y] : {std::pair{0.0, 0.0}, {0.5, 0}, {0.5, 0.5}}) {
                const Camera camera{{x / pixels, y / pixels, 0}, 144 / pixels, 144, 144};
                EXPECT_NEAR(renderer.image(camera).mass_in_view, 1, 1e-5) << pixels;
            }
        }
    }
}

}  // namespace
}  // namespace twiddle::test::render_accuracy_test
