#include "twiddle/filter.hpp"

#include <algorithm>
#include <array>

#include "support/devices.hpp"
#include "support/reference.hpp"
#include "twiddle/error.hpp"

namespace twiddle::test::filter_test {
namespace {

using testing::HasSubstr;
using Pair = std::complex<float>;
using Wide = std::complex<double>;

TWIDDLE_ON_EACH_DEVICE(Filters);

/// Pushes the bytes in pieces whose sizes go round this list, and flushes at the end or after each.
template <class Out>
std::vector<Out> filter_bytes(const Device& device, Filter& filter,
                              std::span<const std::byte> bytes,
                              const std::vector<std::size_t>& pieces, bool flushes_each = false) {
    const auto input = device.upload(bytes);
    const auto output = device.allocate<Out>({bytes.size()});
    std::size_t written = 0;
    const auto rest = [&] { return output.rows(written, output.size() - written); };
    for (std::size_t taken = 0, turn = 0; taken < bytes.size(); ++turn) {
        const std::size_t count = std::min(pieces[turn % pieces.size()], bytes.size() - taken);
        written += filter.push(input.rows(taken, count), rest());
        written += flushes_each ? filter.flush(rest()) : 0;
        taken += count;
    }
    written += filter.flush(rest());
    return device.download(output.rows(0, written));
}

/// Against the direct sum at some 200 outputs, the first and the last among them.
template <class Out, class Tap, class Sample>
double error_of(const std::vector<Out>& output, const std::vector<Tap>& taps,
                const std::vector<Sample>& samples) {
    EXPECT_EQ(output.size(), samples.size());
    const std::size_t checks = taps.size() > 10000 ? 3 : 199;
    Distance distance;
    for (std::size_t check = 0; check <= checks; ++check) {
        const std::size_t index = check * (samples.size() - 1) / checks;
        Exact sum;
        for (std::size_t tap = 0; tap <= std::min(index, taps.size() - 1); ++tap) {
            sum += Exact{taps[tap]} * Exact{samples[index - tap]};
        }
        distance.add(Exact{output.at(index)}, sum);
    }
    return distance.value();
}

template <class Out, class Tap, class Sample>
void check(const Device& device, std::size_t count, std::size_t length, std::size_t fft_size = 0) {
    const auto taps = random_values<Tap>(count, 1);
    const auto samples = random_values<Sample>(length, 2);
    Filter filter{
        device,
        taps,
        {.format = std::is_class_v<Sample> ? Format::cf32 : Format::rf32, .fft_size = fft_size}};
    EXPECT_EQ(filter.is_real(), (std::is_same_v<Out, float>));
    const auto output =
        filter_bytes<Out>(device, filter, std::as_bytes(std::span{samples}), {SIZE_MAX});
    EXPECT_LT(error_of(output, taps, samples), 1e-6) << count << " taps";
}

TEST_P(Filters, RealAndComplexTapsAndSamplesMatchTheDirectSum) {
    for (const std::size_t taps : {1U, 2U, 257U, 300U, 1025U}) {
        check<Pair, Wide, Pair>(device, taps, 9001);
        check<Pair, float, Pair>(device, taps, 9001);
        check<Pair, Pair, float>(device, taps, 9001);
        check<float, double, float>(device, taps, 9001);
    }
}

TEST_P(Filters, AnyFftSizeServes) {
    for (const std::size_t size : {30U, 31U, 32U, 64U, 100U, 127U, 128U, 256U, 512U}) {
        check<Pair, Wide, Pair>(device, 30, 300, size);
        check<float, double, float>(device, 30, 300, size);
    }
}

TEST_P(Filters, SlowLongFiltersMatchTheDirectSum) {
    for (const std::size_t taps : {2000U, 4097U, 8193U, 8194U}) {
        check<Pair, Wide, Pair>(device, taps, 100000);
        check<float, double, float>(device, taps, 100000);
    }
    check<Pair, Wide, Pair>(device, FilterOptions::max_taps, 4000000);
    check<float, double, float>(device, FilterOptions::max_taps, 4000000);
}

TEST_P(Filters, EveryFormatIsRead) {
    const auto taps = random_values<Wide>(40, 3);
    for (const char* const name :
         {"ci16", "ci16_be", "ci8", "cu8", "cu16", "ci32", "cf64", "cf32_be"}) {
        const Format format = parse_format(name);
        std::vector<double> numbers = random_numbers(6000, 4);
        std::vector<std::byte> bytes(numbers.size() * format.component_bytes());
        encode_samples(format, numbers, bytes);
        decode_samples(format, bytes, std::span{numbers});
        std::vector<Wide> swapped;
        for (std::size_t index = 0; index < numbers.size(); index += 2) {
            swapped.emplace_back(numbers[index + 1], numbers[index]);
        }
        Filter filter{device, taps, {.format = format, .corrections = {.swap_iq = true}}};
        EXPECT_LT(error_of(filter_bytes<Pair>(device, filter, bytes, {SIZE_MAX}), taps, swapped),
                  1e-6)
            << name;
    }
}

TEST_P(Filters, PiecesOfAnyLengthGiveTheSameOutput) {
    const auto taps = random_values<double>(200, 5);
    const auto samples = random_values<Pair>(6000, 6);
    const auto bytes = std::as_bytes(std::span{samples});
    Filter filter{device, taps};
    const auto whole = filter_bytes<Pair>(device, filter, bytes, {SIZE_MAX});
    for (const std::vector<std::size_t>& pieces :
         {std::vector<std::size_t>{8 * filter.block_size()},
          {800, 0, 16000},
          {1, 3001, 7, 20000}}) {
        filter.reset();
        EXPECT_EQ(filter_bytes<Pair>(device, filter, bytes, pieces), whole);
        filter.reset();
        EXPECT_LT(error_of(filter_bytes<Pair>(device, filter, bytes, pieces, true), taps, samples),
                  1e-6);
    }
}

TEST_P(Filters, ABadCallIsRefusedAndTakesNothing) {
    const auto error = error_from<ArgumentError>;
    Filter filter{device, std::array{2.0}};
    const auto samples = device.allocate<Pair>({2000});
    const auto output = device.allocate<Pair>({2000});
    EXPECT_THAT(error([&] { filter.push(samples, output.rows(0, 1023)); }),
                HasSubstr("1024 values, but its output holds 1023"));
    EXPECT_THAT(error([&] { filter.push(samples, samples); }), HasSubstr("overlap"));
    EXPECT_THAT(error([&] { filter.push(samples, device.allocate<float>({4000})); }),
                HasSubstr("std::complex<float>"));
    EXPECT_THAT(error([&] { filter.push(device.allocate<std::int16_t>({2}), output); }),
                HasSubstr("takes cf32"));
    EXPECT_EQ(filter.flush(output), 0);
}

TEST(FilterOptions, BadTapsAreRefused) {
    const auto error = [](const std::vector<float>& taps, const FilterOptions& options = {}) {
        return error_from<ArgumentError>([&] { Filter{Device::cpu(1), taps, options}; });
    };
    EXPECT_THAT(error({}), HasSubstr("from 1 to 1048576 taps"));
    EXPECT_THAT(error(std::vector<float>(FilterOptions::max_taps + 1)), HasSubstr("not 1048577"));
    EXPECT_THAT(error({1, NAN}), HasSubstr("NaN"));
    EXPECT_THAT(error({1, 2, 3}, {.fft_size = 2}), HasSubstr("must be from 3"));
    EXPECT_THAT(error({1}, {.format = Format::rf32, .corrections = {.swap_iq = true}}),
                HasSubstr("no I and Q"));
}

}  // namespace
}  // namespace twiddle::test::filter_test
