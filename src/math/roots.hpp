#pragma once

#include <complex>
#include <cstddef>
#include <type_traits>
#include <vector>

namespace twiddle::detail {

/// The roots of unity of one order, each correctly rounded to a double or nearly so.
/// It holds about 2 sqrt(order) of them, and multiplies two in higher precision for any other.
class Roots {
public:
    explicit Roots(std::size_t order);

    /// exp(-2 pi i power / order), for any power.
    [[nodiscard]] std::complex<double> operator()(std::size_t power) const;
    /// The same to within two roundings of a double, in a fifth of the time. `power` must be under
    /// the order.
    [[nodiscard]] std::complex<double> quick(std::size_t power) const {
        const std::complex<double> coarse = quick_coarse_[power >> fine_bits_];
        const std::complex<double> fine = quick_fine_[power & (quick_fine_.size() - 1)];
        return {coarse.real() * fine.real() - coarse.imag() * fine.imag(),
                coarse.real() * fine.imag() + coarse.imag() * fine.real()};
    }
    /// The same, as well as a Real can hold it.
    template <class Real>
    [[nodiscard]] std::complex<Real> as(std::size_t power) const {
        return std::complex<Real>{std::is_same_v<Real, float> ? quick(power) : (*this)(power)};
    }

private:
    std::size_t order_;
    unsigned fine_bits_;
    std::vector<std::complex<long double>> fine_;
    std::vector<std::complex<long double>> coarse_;
    std::vector<std::complex<double>> quick_fine_;
    std::vector<std::complex<double>> quick_coarse_;
};

}  // namespace twiddle::detail
