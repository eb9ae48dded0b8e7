#include "render/footprint.hpp"

#include <algorithm>
#include <array>
#include <numbers>

namespace twiddle::render {
namespace {

/// Coefficients of the powers of t = 2s - 1, with the lowest first.
using Polynomial = std::array<double, Footprint::terms + 1>;

/// The power of the distance from the rim at which a kernel falls to zero.
int order_of(Kernel kernel) {
    constexpr std::array orders{3, 4, 5, 4, 6, 8};
    return orders.at(static_cast<std::size_t>(kernel));
}

/// The polynomial that equals a function of s at Chebyshev's points.
template <class Function>
Polynomial interpolate(const Function& function) {
    const auto node = [](int index) {
        return std::cos(std::numbers::pi * (index + 0.5) / Footprint::terms);
    };
    Polynomial sum{};
    for (int own = 0; own < Footprint::terms; ++own) {
        Polynomial basis{function((node(own) + 1) / 2)};
        for (int other = 0; other < Footprint::terms; ++other) {
            for (std::size_t term = basis.size(); other != own && term-- > 0;) {
                basis[term] = ((term != 0 ? basis[term - 1] : 0) - node(other) * basis[term]) /
                              (node(own) - node(other));
            }
        }
        std::ranges::transform(sum, basis, sum.begin(), std::plus{});
    }
    return sum;
}

/// The derivative by s of s^power times a polynomial is s^(power - 1) times this one.
Polynomial derivative(const Polynomial& factor, double power) {
    Polynomial result{};
    for (std::size_t term = 0; term + 1 < factor.size(); ++term) {
        const auto degree = static_cast<double>(term);
        result[term] = (power + degree) * factor[term] + (degree + 1) * factor[term + 1];
    }
    return result;
}

}  // namespace

Footprint::Footprint(Kernel kernel) : is_gaussian(kernel == Kernel::gaussian) {
    if (is_gaussian) {
        return;
    }
    const int order = order_of(kernel);
    for (int bit = 0; bit < std::ssize(order_bits); ++bit) {
        order_bits[bit] = static_cast<float>((order - 2) >> bit & 1);
    }
    const double exponent = order + 0.5;
    // With these, the terms that `pixel_mean` leaves out stay under 1e-3.
    rim_pixels = static_cast<float>(0.85 * exponent - 1);
    coarsest_side = 1 / (rim_pixels + 3);
    least_s = static_cast<float>(std::pow(1e-24, 1 / exponent));

    const double mass = std::numbers::pi *
                        integral(1, 512, [&](double s) { return column_profile(kernel, 1 - s); });
    const Polynomial factor = interpolate(
        [&](double s) { return column_profile(kernel, 1 - s) / mass / std::pow(s, exponent); });
    // For a function f of s, the Laplacian is 4 (1 - s) f'' - 4 f'.
    const Polynomial first = derivative(factor, exponent);
    const Polynomial second = derivative(first, exponent - 1);
    for (std::size_t term = 0; term <= terms; ++term) {
        const double lower = term != 0 ? second[term - 1] + first[term - 1] : 0;
        laplacian[terms - term] = static_cast<float>(2 * (second[term] - first[term] - lower));
    }
    std::reverse_copy(factor.begin(), factor.end() - 1, density);
}

Slice::Slice(Kernel profile, const Camera& camera, double shift)
    : is_on(true), kernel(profile), shift_z(shift), pixel(camera.pixel()) {
    const double mass = 4 * std::numbers::pi * integral(1, 600, [&](double q) {
                            return q * q * render::profile(kernel, q);
                        });
    scale = 1 / (mass * pixel);
}

}  // namespace twiddle::render
