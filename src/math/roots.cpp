#include "math/roots.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace twiddle::detail {
namespace {

std::complex<long double> exact_root(std::size_t power, std::size_t order) {
    // Whole quarter turns are taken out first, so that they are exact.
    const std::size_t quarters = 4 * power / order;
    const auto rest = static_cast<long double>(4 * power - quarters * order);
    const long double angle =
        std::numbers::pi_v<long double> / 2 * rest / static_cast<long double>(order);
    std::complex<long double> root{std::cos(angle), -std::sin(angle)};
    for (std::size_t turn = 0; turn < quarters; ++turn) {
        root = {root.imag(), -root.real()};
    }
    return root;
}

}  // namespace

Roots::Roots(std::size_t order)
    : order_(order), fine_bits_(static_cast<unsigned>(std::bit_width(order)) / 2) {
    const std::size_t step = std::size_t{1} << fine_bits_;
    for (std::size_t power = 0; power < step; ++power) {
        fine_.push_back(exact_root(power, order));
    }
    for (std::size_t power = 0; power < order; power += step) {
        coarse_.push_back(exact_root(power, order));
    }
    quick_fine_ = {fine_.begin(), fine_.end()};
    quick_coarse_ = {coarse_.begin(), coarse_.end()};
}

std::complex<double> Roots::operator()(std::size_t power) const {
    power = power < order_ ? power : power % order_;
    const auto& coarse = coarse_[power >> fine_bits_];
    const auto& fine = fine_[power & (fine_.size() - 1)];
    return {static_cast<double>(coarse.real() * fine.real() - coarse.imag() * fine.imag()),
            static_cast<double>(coarse.real() * fine.imag() + coarse.imag() * fine.real())};
}

}  // namespace twiddle::detail
