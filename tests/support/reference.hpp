// Slow, plain answers that share no code with the library.
#pragma once

#include <complex>
#include <cstddef>
#include <span>
#include <vector>

#include "twiddle/shape.hpp"

namespace twiddle::test {

using Exact = std::complex<long double>;

/// Uniform in [-1, 1), and exact in a float.
std::vector<double> random_numbers(std::size_t count, unsigned seed);

template <class T>
std::vector<T> random_values(std::size_t count, unsigned seed) {
    if constexpr (std::is_floating_point_v<T>) {
        const std::vector<double> numbers = random_numbers(count, seed);
        return {numbers.begin(), numbers.end()};
    } else {
        const std::vector<double> numbers = random_numbers(2 * count, seed);
        std::vector<T> values;
        values.reserve(count);
        for (std::size_t index = 0; index < count; ++index) {
            values.emplace_back(numbers[2 * index], numbers[2 * index + 1]);
        }
        return values;
    }
}

/// Direct sums in long double, for transforms of one shape.
class DirectSum {
public:
    /// `sign` is that of the exponent: -1 for a forward transform.
    DirectSum(const Shape& shape, int sign);

    /// One output of the transform. The input's and the output's last axes may be cut short.
    [[nodiscard]] Exact at(std::span<const std::complex<double>> input, std::size_t output_index,
                           std::size_t output_length) const;

private:
    std::vector<std::vector<Exact>> roots_;  // for each of three axes
};

/// The relative L2 distance between pairs of values.
class Distance {
public:
    void add(const Exact& got, const Exact& expected) {
        const Exact difference = got - expected;
        error_ += difference.real() * difference.real() + difference.imag() * difference.imag();
        size_ += expected.real() * expected.real() + expected.imag() * expected.imag();
    }
    [[nodiscard]] double value() const { return static_cast<double>(std::sqrt(error_ / size_)); }

private:
    long double error_ = 0;
    long double size_ = 0;
};

/// A DFT in double, by halving even lengths and summing odd ones directly.
std::vector<std::complex<double>> plain_dft(const std::vector<std::complex<double>>& input);

}  // namespace twiddle::test
