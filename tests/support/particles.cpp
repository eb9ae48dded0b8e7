#include "support/particles.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

namespace twiddle::test {
namespace {

constexpr double pi = std::numbers::pi;

double reach_of(Kernel kernel) {
    return kernel == Kernel::gaussian ? 1.5 : 1;
}

/// As in Dehnen and Aly (2012), table 1, without the normalisation.
double density(Kernel kernel, double r) {
    const auto ramp = [&](double end, int power) {
        return std::pow(std::max(end - r, 0.0), power);
    };
    switch (kernel) {
        case Kernel::cubic: return ramp(1, 3) - 4 * ramp(0.5, 3);
        case Kernel::quartic: return ramp(1, 4) - 5 * ramp(0.6, 4) + 10 * ramp(0.2, 4);
        case Kernel::quintic: return ramp(1, 5) - 6 * ramp(2.0 / 3, 5) + 15 * ramp(1.0 / 3, 5);
        case Kernel::wendland_c2: return ramp(1, 4) * (1 + 4 * r);
        case Kernel::wendland_c4: return ramp(1, 6) * (1 + 6 * r + 35 * r * r / 3);
        case Kernel::wendland_c6: return ramp(1, 8) * (1 + 8 * r + 25 * r * r + 32 * r * r * r);
        default: return std::exp(-9 * r * r);
    }
}

template <class Function>
double simpson(double end, int steps, const Function& function) {
    double sum = function(0) + function(end);
    for (int step = 1; step < steps; ++step) {
        sum += (step % 2 == 0 ? 2 : 4) * function(end * step / steps);
    }
    return sum * end / (3 * steps);
}

double radial_transform(Kernel kernel, double cycles) {
    return simpson(reach_of(kernel), 1800, [&](double r) {
        const double angle = 2 * pi * cycles * r;
        return 4 * pi * r * r * density(kernel, r) * (angle == 0 ? 1 : std::sin(angle) / angle);
    });
}

/// The column density of a particle of mass and radius 1, by the square of the distance.
class Column {
public:
    explicit Column(Kernel kernel) : end_(reach_of(kernel)), table_(steps + 2) {
        const double mass = radial_transform(kernel, 0);
        for (std::size_t step = 0; step < steps; ++step) {
            const double across = end_ * static_cast<double>(step) / steps;
            table_[step] =
                2 / mass * simpson(std::sqrt(end_ * end_ - across * across), 60, [&](double z) {
                    return density(kernel, std::sqrt(across * across + z * z));
                });
        }
    }

    double operator()(double square) const {
        const double place = std::min(std::sqrt(square) / end_, 1.0) * steps;
        const auto step = static_cast<std::size_t>(place);
        return table_[step] +
               (place - static_cast<double>(step)) * (table_[step + 1] - table_[step]);
    }

private:
    static constexpr std::size_t steps = 2000;
    double end_;
    std::vector<double> table_;
};

struct Node {
    std::size_t pixel;
    double square;
    double weight;
};

/// Gauss's two points on pieces of each pixel that a particle covers, in units of its radius.
std::vector<Node> nodes_along(double middle, double radius, double reach, std::size_t pixels) {
    std::vector<Node> nodes;
    for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
        const double low = std::max((static_cast<double>(pixel) - middle) / radius, -reach);
        const double high = std::min((static_cast<double>(pixel) + 1 - middle) / radius, reach);
        const int pieces = high > low ? static_cast<int>(std::ceil((high - low) * 8)) : 0;
        for (int piece = 0; piece < pieces; ++piece) {
            for (const double side : {-0.5, 0.5}) {
                const double place =
                    low + (high - low) * (piece + 0.5 + side / std::numbers::sqrt3) / pieces;
                nodes.push_back({pixel, place * place, (high - low) / pieces / 2});
            }
        }
    }
    return nodes;
}

}  // namespace

double transform_by_quadrature(Kernel kernel, double cycles) {
    return radial_transform(kernel, cycles) / radial_transform(kernel, 0);
}

double density_at(Kernel kernel, double distance) {
    static const auto masses = [] {
        std::array<double, all_kernels.size()> each{};
        std::ranges::transform(all_kernels, each.begin(),
                               [](Kernel one) { return radial_transform(one, 0); });
        return each;
    }();
    return density(kernel, distance) / masses.at(static_cast<std::size_t>(kernel));
}

std::complex<double> summed_bin(const Particles& particles, Kernel kernel, const Camera& camera,
                                std::size_t index) {
    const std::size_t pitch = camera.columns / 2 + 1;
    const std::size_t row = index / pitch;
    const double fx = static_cast<double>(index % pitch) / camera.width;
    const double fy =
        (static_cast<double>(row) - static_cast<double>(2 * row < camera.rows ? 0 : camera.rows)) /
        camera.height();
    const double frequency = std::hypot(fx, fy);
    std::complex<double> sum;
    for (std::size_t which = 0; which < particles.size(); ++which) {
        const Vector3& at = particles.positions[which];
        const double turns = fx * (at[0] - camera.center[0]) + fy * (at[1] - camera.center[1]);
        sum += std::polar(particles.masses[which], -2 * pi * turns) *
               kernel_transform(kernel, frequency * particles.radii[which]);
    }
    return sum;
}

std::vector<std::complex<double>> summed_spectrum(const Particles& particles, Kernel kernel,
                                                  const Camera& camera) {
    std::vector<std::complex<double>> bins(camera.rows * (camera.columns / 2 + 1));
    for (std::size_t index = 0; index < bins.size(); ++index) {
        bins[index] = summed_bin(particles, kernel, camera, index);
    }
    return bins;
}

std::vector<double> splatted_image(const Particles& particles, Kernel kernel,
                                   const Camera& camera) {
    const Column column{kernel};
    const double pixel = camera.pixel();
    std::vector<double> image(camera.rows * camera.columns);
    for (std::size_t which = 0; which < particles.size(); ++which) {
        const auto nodes = [&](std::size_t axis, std::size_t pixels) {
            return nodes_along((particles.positions[which][axis] - camera.center[axis]) / pixel +
                                   static_cast<double>(pixels) / 2,
                               particles.radii[which] / pixel, reach_of(kernel), pixels);
        };
        const std::vector<Node> across = nodes(0, camera.columns);
        for (const Node& y : nodes(1, camera.rows)) {
            const double weight = particles.masses[which] * y.weight / (pixel * pixel);
            for (const Node& x : across) {
                image[y.pixel * camera.columns + x.pixel] +=
                    weight * x.weight * column(x.square + y.square);
            }
        }
    }
    return image;
}

Particles scattered(std::size_t count, double least_radius, double most_radius, unsigned seed) {
    std::mt19937 generator{seed};
    const auto next = [&] { return std::uniform_real_distribution{}(generator); };
    Particles particles;
    for (std::size_t index = 0; index < count; ++index) {
        particles.positions.push_back({next() - 0.5, next() - 0.5, next() - 0.5});
        particles.masses.push_back(0.5 + next());
        particles.radii.push_back(least_radius * std::pow(most_radius / least_radius, next()));
    }
    return particles;
}

double spectrum_error(std::span<const std::complex<double>> got,
                      std::span<const std::complex<double>> expected) {
    double error = got.size() == expected.size() ? 0 : HUGE_VAL;
    double size = 0;
    for (std::size_t index = 0; index < std::min(got.size(), expected.size()); ++index) {
        error += std::norm(got[index] - expected[index]);
        size += std::norm(expected[index]);
    }
    return std::sqrt(error / size);
}

double image_error(std::span<const double> got, std::span<const double> expected) {
    double error = got.size() == expected.size() ? 0 : HUGE_VAL;
    for (std::size_t index = 0; index < std::min(got.size(), expected.size()); ++index) {
        error = std::isfinite(got[index]) ? std::max(error, std::abs(got[index] - expected[index]))
                                          : HUGE_VAL;
    }
    return error / std::ranges::max(expected);
}

}  // namespace twiddle::test
