#include "support/reference.hpp"

#include <cmath>
#include <numbers>
#include <random>

namespace twiddle::test {
namespace {

/// The plain product. The library's checks for infinities make it ten times slower.
Exact times(const Exact& a, const Exact& b) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

Exact dot_product(std::span<const std::complex<double>> values, const std::vector<Exact>& roots) {
    long double re = 0;
    long double im = 0;
    for (std::size_t index = 0; index < values.size(); ++index) {
        re +=
            values[index].real() * roots[index].real() - values[index].imag() * roots[index].imag();
        im +=
            values[index].real() * roots[index].imag() + values[index].imag() * roots[index].real();
    }
    return {re, im};
}

std::vector<Exact> all_roots(std::size_t length, int sign) {
    constexpr std::size_t run = 1024;
    std::vector<Exact> roots(length);
    for (std::size_t index = 0; index < length; ++index) {
        const long double turns = static_cast<long double>(index) / length;
        roots[index] = index < run || index % run == 0
                           ? std::polar(1.0L, sign * 2 * std::numbers::pi_v<long double> * turns)
                           : times(roots[index % run], roots[index - index % run]);
    }
    return roots;
}

}  // namespace

std::vector<double> random_numbers(std::size_t count, unsigned seed) {
    std::mt19937 generator{seed};
    std::vector<double> numbers(count);
    for (double& number : numbers) {
        number = static_cast<double>(generator() >> 8) * 0x1p-23 - 1;
    }
    return numbers;
}

DirectSum::DirectSum(const Shape& shape, int sign) : roots_(3 - shape.rank(), {1}) {
    for (const std::size_t length : shape.extents()) {
        roots_.push_back(all_roots(length, sign));
    }
}

Exact DirectSum::at(std::span<const std::complex<double>> input, std::size_t output_index,
                    std::size_t output_length) const {
    const std::size_t depth = roots_[0].size();
    const std::size_t height = roots_[1].size();
    const std::size_t length = roots_[2].size();
    const std::size_t input_length = input.size() / depth / height;
    const std::size_t step = output_index % output_length;
    const std::size_t line = output_index / output_length;
    // A line is summed in runs that share their roots but for one factor, which keeps to the cache.
    std::vector<Exact> run_roots(std::min<std::size_t>(input_length, 1024));
    for (std::size_t index = 0; index < run_roots.size(); ++index) {
        run_roots[index] = roots_[2][index * step % length];
    }
    Exact total;
    for (std::size_t z = 0; z < depth; ++z) {
        for (std::size_t y = 0; y < height; ++y) {
            const auto values = input.subspan((z * height + y) * input_length, input_length);
            Exact sum;
            for (std::size_t first = 0; first < input_length; first += run_roots.size()) {
                const auto run =
                    values.subspan(first, std::min(run_roots.size(), input_length - first));
                sum += dot_product(run, run_roots) * roots_[2][first * step % length];
            }
            total += sum * roots_[1][y * (line % height) % height] *
                     roots_[0][z * (line / height) % depth];
        }
    }
    return total;
}

std::vector<std::complex<double>> plain_dft(const std::vector<std::complex<double>>& input) {
    const std::size_t length = input.size();
    const auto root = [&](std::size_t power) {
        return std::polar(
            1.0, -2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(length));
    };
    std::vector<std::complex<double>> output(length);
    if (length <= 1) {
        return input;
    }
    if (length % 2 != 0) {
        const DirectSum sum{{length}, -1};
        for (std::size_t bin = 0; bin < length; ++bin) {
            output[bin] = sum.at(input, bin, length);
        }
        return output;
    }
    std::vector<std::complex<double>> even;
    std::vector<std::complex<double>> odd;
    for (std::size_t index = 0; index < length; ++index) {
        (index % 2 == 0 ? even : odd).push_back(input[index]);
    }
    even = plain_dft(even);
    odd = plain_dft(odd);
    for (std::size_t bin = 0; bin < length / 2; ++bin) {
        const std::complex<double> turned = odd[bin] * root(bin);
        output[bin] = even[bin] + turned;
        output[bin + length / 2] = even[bin] - turned;
    }
    return output;
}

}  // namespace twiddle::test
