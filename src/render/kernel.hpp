// The smoothing kernels as the renderer sees them.
#pragma once

#include <cmath>

#include "twiddle/detail/complex.hpp"
#include "twiddle/particles.hpp"

namespace twiddle::render {

/// A particle's "support" is this many of its radii. Only the Gaussian reaches past one: cut off
/// there it would lose 4e-5 of its mass.
constexpr double reach(Kernel kernel) {
    return kernel == Kernel::gaussian ? 4.0 / 3 : 1;
}

/// Of the B-spline that a cubic, quartic or quintic kernel is.
TWIDDLE_INLINE int spline_order(Kernel kernel) {
    return 4 + static_cast<int>(kernel);
}

/// The kernel at a fraction of its support, times some constant.
TWIDDLE_INLINE double profile(Kernel kernel, double q) {
    const auto power = [](double base, int exponent) {
        double product = base > 0 ? 1 : 0;
        for (; exponent > 0; --exponent) {
            product *= base;
        }
        return product;
    };
    switch (kernel) {
        case Kernel::wendland_c2: return power(1 - q, 4) * (1 + 4 * q);
        case Kernel::wendland_c4: return power(1 - q, 6) * (1 + q * (6 + q * 35 / 3));
        case Kernel::wendland_c6: return power(1 - q, 8) * (1 + q * (8 + q * (25 + 32 * q)));
        case Kernel::gaussian: return q < 1 ? std::exp(-16 * q * q) : 0;
        default: break;
    }
    const int order = spline_order(kernel);
    const double knots = order * (1 - q) / 2;
    return power(knots, order - 1) - order * power(knots - 1, order - 1) +
           order * (order - 1) * power(knots - 2, order - 1) / 2;
}

/// The integral of `profile` along a line of sight, whose distance from the centre has this square.
double column_profile(Kernel kernel, double square);

/// The midpoint rule from 0 to `end`.
template <class Function>
double integral(double end, int steps, const Function& function) {
    double sum = 0;
    for (int step = 0; step < steps; ++step) {
        sum += function((step + 0.5) * end / steps);
    }
    return sum * end / steps;
}

/// The transform, at this many cycles per support.
inline double support_transform(Kernel kernel, double cycles) {
    return kernel_transform(kernel, cycles / reach(kernel));
}

}  // namespace twiddle::render
