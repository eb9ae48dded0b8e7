#pragma once

#include <complex>
#include <cstddef>
#include <vector>

namespace twiddle::detail {

/// The roots of unity of one order, each correctly rounded to a double or nearly so.
/// It holds about 2 sqrt(order) of them, and multiplies two in higher precision for any other.
class Roots {
public:
    explicit Roots(std::size_t order);

    /// exp(-2 pi i power / order), for any power.
    [[nodiscard]] std::complex<double> operator()(std::size_t power) const;

private:
    std::size_t order_;
    unsigned fine_bits_;
    std::vector<std::complex<long double>> fine_;
    std::vector<std::complex<long double>> coarse_;
};

}  // namespace twiddle::detail
