#include "render/kernel.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

constexpr auto names = std::to_array<std::string_view>(
    {"cubic", "quartic", "quintic", "wendland-c2", "wendland-c4", "wendland-c6", "gaussian"});

// The closed forms of the transforms cancel to nothing near zero, so series stand in for them.

double spline_transform(int order, double z) {
    const double a = z / order;
    const double a2 = a * a;
    const double sine = std::sin(a);
    const double sinc = a == 0 ? 1 : sine / a;
    double product = a < 0.1 ? 1 - a2 / 10 * (1 - a2 / 28 * (1 - a2 / 54 * (1 - a2 / 88)))
                             : 3 * (sine - a * std::cos(a)) / (a2 * a);
    for (int factor = 1; factor < order; ++factor) {
        product *= sinc;
    }
    return product;
}

/// The hypergeometric 1F2(a; 3a / 2, 3a / 2 + 1 / 2; -z^2 / 4).
double wendland_series(double a, double z) {
    double sum = 0;
    double term = 1;
    for (int n = 0; std::abs(term) > 1e-17; ++n) {
        sum += term;
        term *= -z * z / 4 * (a + n) / ((1.5 * a + n) * (1.5 * a + 0.5 + n) * (n + 1));
    }
    return sum;
}

double wendland_transform(Kernel kernel, double z) {
    constexpr double series_end = 8;
    if (z < series_end) {
        return wendland_series(static_cast<int>(kernel), z);
    }
    const double w = 1 / (z * z);
    const double cosine = std::cos(z);
    const double sinc = std::sin(z) / z;
    if (kernel == Kernel::wendland_c2) {
        return 5040 * w * w * w * (4 - 24 * w + (24 * w - 1) * cosine + 9 * sinc);
    }
    if (kernel == Kernel::wendland_c4) {
        return 831600 * w * w * w * w *
               (8 - 192 * w + (1 - 123 * w) * cosine + (315 * w - 18) * sinc);
    }
    return 227026800 * w * w * w * w * w *
           (16 - 960 * w + 5760 * w * w + (375 * w - 1 - 5760 * w * w) * cosine +
            (30 - 2295 * w) * sinc);
}

}  // namespace

Kernel parse_kernel(std::string_view name) {
    // "Wendland C2", "wendland2" and "c2" are all understood.
    const auto squeezed = [](std::string_view text) {
        std::string word = detail::lower_case(text);
        std::erase_if(word, [](char mark) { return mark == '-' || mark == '_' || mark == ' '; });
        return word.ends_with("wendland") || !word.starts_with("wendland")
                   ? word
                   : "c" + word.substr(word[8] == 'c' ? 9 : 8);
    };
    const auto* const found = std::ranges::find(names, squeezed(name), squeezed);
    if (found == names.end()) {
        throw ArgumentError(detail::concat("unknown kernel ", detail::quote(name),
                                           "; use cubic, quartic, quintic, wendland-c2, "
                                           "wendland-c4, wendland-c6 or gaussian"));
    }
    return static_cast<Kernel>(found - names.begin());
}

std::string_view to_string(Kernel kernel) {
    return names.at(static_cast<std::size_t>(kernel));
}

double kernel_transform(Kernel kernel, double cycles) {
    const double z = 2 * std::numbers::pi * std::abs(cycles);
    if (kernel == Kernel::gaussian) {
        return std::exp(-z * z / 36);
    }
    return kernel <= Kernel::quintic ? spline_transform(render::spline_order(kernel), z)
                                     : wendland_transform(kernel, z);
}

double render::column_profile(Kernel kernel, double square) {
    return integral(std::sqrt(1 - square), 48, [&](double depth) {
        return profile(kernel, std::sqrt(square + depth * depth));
    });
}

}  // namespace twiddle
