// Cases that have broken other FFT libraries.
#include <future>
#include <numbers>

#include "support/devices.hpp"
#include "support/memory.hpp"
#include "support/reference.hpp"
#include "twiddle/error.hpp"
#include "twiddle/fft.hpp"

namespace twiddle::test::fft_cases_test {
namespace {

using Complex = std::complex<float>;
using testing::AllOf;
using testing::Each;
using testing::HasSubstr;

TWIDDLE_ON_EACH_DEVICE(FftCases);

/// The error of the transform of an impulse at `shift`, against its closed form.
template <class Real>
double impulse_error(std::span<const std::complex<Real>> bins, std::size_t shift) {
    Distance distance;
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
        const double turns =
            static_cast<double>(bin * shift % bins.size()) / static_cast<double>(bins.size());
        distance.add(bins[bin], std::polar(1.0, -2 * std::numbers::pi * turns));
    }
    return distance.value();
}

template <class Real>
double transform_impulse(const Device& device, std::size_t length, std::size_t shift) {
    const auto data = device.allocate<std::complex<Real>>({length});
    device.upload(std::vector<std::complex<Real>>{1}, data.rows(shift, 1));
    Fft<Real>{device, {.shape = {length}}}.forward(data);
    return impulse_error<Real>(device.download(data), shift);
}

TEST_P(FftCases, SlowHundredRowsOfOnesWholeAndRowByRow) {
    constexpr std::size_t rows = 100;
    constexpr std::size_t length = 32768;
    const std::vector<Complex> ones(rows * length, 1);
    std::vector<Complex> expected(ones.size());
    Fft<float> plan{device, {.shape = {length}}};
    const auto whole = device.upload(std::span{ones}, {rows, length});
    const auto sliced = device.upload(std::span{ones}, {rows, length});
    plan.forward(whole);
    for (std::size_t row = 0; row < rows; ++row) {
        plan.forward(sliced.row(row));
        expected[row * length] = length;
    }
    EXPECT_TRUE(device.download(whole) == expected);
    EXPECT_TRUE(device.download(sliced) == expected);
}

TEST_P(FftCases, AWrongShapeIsNamedAndTheDataIsUntouched) {
    const auto values = random_values<Complex>(64, 1);
    const auto data = device.upload(std::span{values}, {1, 64});
    Fft<float> eight_rows{device, {.shape = {64}, .rows = 8}};
    EXPECT_THAT(error_from<ArgumentError>([&] { eight_rows.forward(data); }),
                AllOf(HasSubstr("[1 x 64]"), HasSubstr("[8 x 64]")));
    Fft<float> shorter{device, {.shape = {32}}};
    EXPECT_THAT(error_from<ArgumentError>([&] { shorter.forward(data); }),
                AllOf(HasSubstr("[1 x 64]"), HasSubstr("[32]")));
    const View<Complex> flat = data.reshape({64});
    EXPECT_THAT(
        error_from<ArgumentError>([&] { shorter.forward(flat.rows(0, 32), flat.rows(16, 32)); }),
        HasSubstr("overlap"));
    RealFft<float> real{device, {.shape = {64}}};
    EXPECT_THAT(
        error_from<ArgumentError>([&] { real.forward(device.allocate<float>({1, 64}), data); }),
        AllOf(HasSubstr("[1 x 64]"), HasSubstr("[1 x 33]")));
    EXPECT_THAT(error_from<ArgumentError>([&] { real.forward(device.allocate<float>({64})); }),
                HasSubstr("padded"));
    EXPECT_EQ(device.download(data), values);
}

TEST_P(FftCases, ImpossiblePlansAreRefusedAtOnce) {
    constexpr std::size_t huge = std::size_t{1} << 30;
    const auto plan = [&](const Shape& shape) { return Fft<double>{device, {.shape = shape}}; };
    EXPECT_THROW(plan({}), ArgumentError);
    EXPECT_THROW(plan({0}), ArgumentError);
    EXPECT_THROW(plan({2, 2, 2, 2}), ArgumentError);
    EXPECT_THROW(plan({2 * huge}), ArgumentError);
    EXPECT_THAT(error_from<ArgumentError>([&] { plan({huge, huge, 2}); }), HasSubstr("overflows"));
    EXPECT_THAT(error_from<MemoryError>([&] { plan({huge, 1024}); }), HasSubstr("16 TiB"));
}

TEST_P(FftCases, AnEmptyBatchDoesNothing) {
    const auto values = random_values<Complex>(64, 1);
    const auto data = device.upload(std::span{values}, {1, 64});
    Fft<float>{device, {.shape = {64}}}.forward(data.rows(0, 0));
    EXPECT_EQ(device.download(data), values);
}

TEST_P(FftCases, AnImaginaryPartAtZeroFrequencyIsIgnored) {
    for (std::size_t length = 4096; length <= 32768; length += length / 2) {
        const auto bins = device.allocate<Complex>({length / 2 + 1});
        const auto samples = device.allocate<float>({length});
        device.upload(std::vector<Complex>{{3, 1000}}, bins.rows(0, 1));
        RealFft<float>{device, {.shape = {length}, .norm = Norm::forward}}.inverse(bins, samples);
        EXPECT_THAT(device.download(samples), Each(testing::FloatNear(3, 3e-6F))) << length;
    }
}

TEST_P(FftCases, RealRowsAtOddAddresses) {
    for (const std::size_t length : {35U, 256U}) {
        // One sample ahead of the row puts it where row 1 of a 2 x 35 array is: inside a pair.
        const auto flat = device.allocate<float>({1 + length});
        device.upload(std::vector{1.0F}, flat.rows(1 + 3, 1));
        const auto bins = device.allocate<Complex>({length / 2 + 1});
        RealFft<float> plan{device, {.shape = {length}}};
        const std::vector<float> before = device.download(flat);
        plan.forward(flat.rows(1, length), bins);
        const Complex expected{
            std::polar(1.0, -6 * std::numbers::pi / static_cast<double>(length))};
        EXPECT_LT(std::abs(device.download(bins)[1] - expected), 1e-6);
        const auto back = device.allocate<float>({1 + length});
        plan.inverse(bins, back.rows(1, length));
        EXPECT_THAT(device.download(back), testing::Pointwise(testing::FloatNear(1e-6F), before));
    }
}

TEST_P(FftCases, GuardZonesAroundPackedRealRowsAreUntouched) {
    constexpr std::size_t length = 16384;
    const std::vector<float> sevens(5 * length, 7);
    const std::vector<Complex> nines(5 * (length / 2 + 1), 9);
    const auto samples = device.upload(std::span{sevens}, {5, length});
    const auto bins = device.upload(std::span{nines}, {5, length / 2 + 1});
    RealFft<float> plan{device, {.shape = {length}, .norm = Norm::ortho}};
    device.upload(random_values<float>(3 * length, 1), samples.rows(1, 3));
    plan.forward(samples.rows(1, 3), bins.rows(1, 3));
    plan.inverse(bins.rows(1, 3), samples.rows(1, 3));
    for (const std::size_t guard : {0U, 4U}) {
        EXPECT_THAT(device.download(samples.row(guard)), Each(7.0F));
        EXPECT_THAT(device.download(bins.row(guard)), Each(Complex{9}));
    }
}

TEST_P(FftCases, SlowShiftedImpulsesAtLongPrimes) {
    for (const std::size_t length : {65537U, 100003U}) {
        EXPECT_LT(transform_impulse<float>(device, length, length - 12345), 1e-6);
        EXPECT_LT(transform_impulse<double>(device, length, length - 12345), 4e-15);
    }
    // A quadratic method would need 10^12 steps for this one, and would run past the time limit.
    EXPECT_LT(transform_impulse<float>(device, 1030703, 777777), 1e-6);
}

TEST_P(FftCases, ParsevalHoldsAtLength112) {
    const auto values = random_values<Complex>(112, 1);
    const auto energy = [](const std::vector<Complex>& all) {
        double sum = 0;
        for (const Complex value : all) {
            sum += std::norm(value);
        }
        return sum;
    };
    for (const auto& [norm, gain] :
         {std::pair{Norm::backward, 112.0}, {Norm::ortho, 1}, {Norm::forward, 1 / 112.0}}) {
        const auto data = device.upload(std::span{values});
        Fft<float>{device, {.shape = {112}, .norm = norm}}.forward(data);
        EXPECT_NEAR(energy(device.download(data)) / energy(values) / gain, 1, 1e-6);
    }
}

TEST_P(FftCases, OnePlanTakesManyNumbersOfRows) {
    Fft<double> plan{device, {.shape = {30}}};
    for (std::size_t rows = 1; rows <= 20; ++rows) {
        const auto data = device.allocate<std::complex<double>>({rows, 30});
        device.upload(std::vector<std::complex<double>>{1}, data.row(rows - 1).rows(rows, 1));
        plan.forward(data);
        EXPECT_LT(impulse_error<double>(device.download(data.row(rows - 1)), rows), 4e-15);
    }
}

TEST_P(FftCases, EightThreadsWithTheSameShape) {
    for (const std::size_t length : {3000U, 32768U}) {
        std::vector<std::future<double>> errors;
        for (std::size_t thread = 0; thread < 8; ++thread) {
            errors.push_back(std::async(std::launch::async, transform_impulse<float>, device,
                                        length, 1 + 100 * thread));
        }
        for (auto& error : errors) {
            EXPECT_LT(error.get(), 1e-6);
        }
    }
}

TEST_P(FftCases, SlowMemoryLevelsOffOverTwoThousandPlans) {
    if (is_sanitized) {
        GTEST_SKIP() << "a sanitizer holds on to freed memory";
    }
    const auto make_plans = [&](std::size_t first) {
        for (std::size_t length = first; length < 4100 + 2000; length += 2) {
            Fft<float>{device, {.shape = {length}, .rows = 1}};
        }
    };
    make_plans(4100);
    const double halfway = resident_mebibytes();
    make_plans(4101);
    EXPECT_LT(resident_mebibytes() - halfway, 32);
}

TEST_F(OnGpu, SlowMoreThan2To31Elements) {
    constexpr std::size_t rows = 1024;
    constexpr std::size_t length = (std::size_t{1} << 21) + 1;
    if (device.info().memory < 2 * rows * length * sizeof(Complex)) {
        GTEST_SKIP() << "the card is too small";
    }
    const auto data = device.allocate<Complex>({rows, length});
    device.upload(std::vector<Complex>{1}, data.row(rows - 1).rows(5, 1));
    Fft<float> plan{device, {.shape = {length}}};
    plan.forward(data);
    EXPECT_LT(impulse_error<float>(device.download(data.row(rows - 1)), 5), 1e-6);
    plan.inverse(data);
    Distance distance;
    std::size_t index = 0;
    for (const Complex value : device.download(data.row(rows - 1))) {
        distance.add(value, index++ == 5 ? 1 : 0);
    }
    EXPECT_LT(distance.value(), 2e-6);
}

TEST_F(OnGpu, ThePlannerSaysWhatItChose) {
    const auto method = [&](const Shape& shape, Direction direction) {
        return Fft<float>{device, {.shape = shape}}.method(direction);
    };
    EXPECT_EQ(method({1024}, Direction::forward), "cuFFT");
    EXPECT_EQ(method({1024}, Direction::inverse), "FFT in one block");
    EXPECT_EQ(method({1009}, Direction::forward), "Bluestein in one block");
    EXPECT_EQ(method({64, 64}, Direction::forward), "tile in one block");
    EXPECT_EQ(method({32768}, Direction::forward),
              is_hopper(device) ? "FFT in a cluster of 4" : method({32768}, Direction::inverse));
}

}  // namespace
}  // namespace twiddle::test::fft_cases_test
