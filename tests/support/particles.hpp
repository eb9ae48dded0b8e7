// Answers for the renderer that share none of its methods.
#pragma once

#include <array>
#include <complex>
#include <span>
#include <vector>

#include "twiddle/render.hpp"

namespace twiddle::test {

inline constexpr std::array all_kernels{
    Kernel::cubic,       Kernel::quartic,     Kernel::quintic, Kernel::wendland_c2,
    Kernel::wendland_c4, Kernel::wendland_c6, Kernel::gaussian};

/// A kernel's transform, by quadrature of its textbook form.
double transform_by_quadrature(Kernel kernel, double cycles);

/// The density of a particle of mass and radius 1, at this distance from its centre.
double density_at(Kernel kernel, double distance);

/// For an unrotated camera with no slab, box or beam.
std::complex<double> summed_bin(const Particles& particles, Kernel kernel, const Camera& camera,
                                std::size_t index);
std::vector<std::complex<double>> summed_spectrum(const Particles& particles, Kernel kernel,
                                                  const Camera& camera);
/// The mean column density of each pixel, by quadrature in real space.
std::vector<double> splatted_image(const Particles& particles, Kernel kernel, const Camera& camera);

/// In a cube of side 1 about the origin, with radii even in their logarithm and various masses.
Particles scattered(std::size_t count, double least_radius, double most_radius, unsigned seed = 1);

inline Particles lone(const Vector3& position, double radius) {
    return {{position}, {1}, {radius}};
}

double spectrum_error(std::span<const std::complex<double>> got,
                      std::span<const std::complex<double>> expected);
/// The largest difference, over the largest expected pixel.
double image_error(std::span<const double> got, std::span<const double> expected);

}  // namespace twiddle::test
