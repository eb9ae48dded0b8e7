// Transforms against direct sums in long double. Past 512 points a seeded sample of the outputs is
// summed, and a round trip covers the rest.
#include <random>

#include "support/cache.hpp"
#include "support/devices.hpp"
#include "support/reference.hpp"
#include "twiddle/fft.hpp"

namespace twiddle::test::fft_accuracy_test {
namespace {

using Wide = std::complex<double>;

template <class Real>
constexpr double bound = std::is_same_v<Real, float> ? 1e-6 : 4e-15;

struct Case {
    Shape shape;
    std::size_t rows = 3;
    Norm norm = Norm::backward;

    [[nodiscard]] std::size_t length() const { return shape[shape.rank() - 1]; }

    [[nodiscard]] Shape batch(std::size_t last_extent) const {
        std::vector<std::size_t> extents{rows};
        extents.insert(extents.end(), shape.extents().begin(), shape.extents().end());
        extents.back() = last_extent;
        return Shape{extents};
    }

    [[nodiscard]] long double scale(int sign) const {
        const auto points = static_cast<long double>(shape.size());
        const Norm dividing = sign < 0 ? Norm::forward : Norm::backward;
        return norm == Norm::ortho ? 1 / std::sqrt(points) : norm == dividing ? 1 / points : 1;
    }
};

/// The error of a batch of outputs. A real inverse is the real part of a sum over its bins, in
/// which those that stand for a mirror count twice.
double error_of(const Case& job, int sign, std::vector<Wide> input, const std::vector<Wide>& output,
                bool is_real_inverse) {
    constexpr std::size_t most_summed = 512;
    constexpr std::size_t sampled = 32;
    const std::size_t lines = job.rows * job.shape.size() / job.length();
    const std::size_t input_length = input.size() / lines;
    for (std::size_t index = 0; is_real_inverse && index < input.size(); ++index) {
        input[index] *= 2 * (index % input_length) % job.length() == 0 ? 1 : 2;
    }
    const std::size_t in_each = input.size() / job.rows;
    const std::size_t out_each = output.size() / job.rows;
    std::vector<std::size_t> chosen;
    if (job.shape.size() <= most_summed) {
        // Every bin, each from one of the rows, and at least 64 outputs where there are so many.
        for (std::size_t index = 0; index < output.size(); ++index) {
            if (index < 2 * sampled || index / out_each == index % out_each % job.rows) {
                chosen.push_back(index);
            }
        }
    } else {
        std::mt19937_64 generator{job.shape.size()};
        chosen = {0, 1, out_each / 2, output.size() - 1};
        while (chosen.size() < sampled) {
            chosen.push_back(generator() % output.size());
        }
    }
    const DirectSum sum{job.shape, sign};
    Distance distance;
    for (const std::size_t index : chosen) {
        const auto row = std::span{input}.subspan(index / out_each * in_each, in_each);
        const Exact expected =
            sum.at(row, index % out_each, output.size() / lines) * job.scale(sign);
        distance.add(output[index], is_real_inverse ? expected.real() : expected);
    }
    return distance.value();
}

template <class T>
std::vector<Wide> widen(const std::vector<T>& values) {
    return {values.begin(), values.end()};
}

double distance_between(const std::vector<Wide>& got, const std::vector<Wide>& expected) {
    Distance distance;
    for (std::size_t index = 0; index < got.size(); ++index) {
        distance.add(got[index], expected[index]);
    }
    return distance.value();
}

template <class Real>
void check_complex(const Device& device, const Case& job) {
    using Complex = std::complex<Real>;
    const Shape batch = job.batch(job.length());
    const auto input = random_values<Complex>(batch.size(), 1);
    const auto source = device.upload(std::span{input}, batch);
    const auto target = device.allocate<Complex>(batch);
    Fft<Real> plan{device, {job.shape, job.norm}};
    SCOPED_TRACE("complex " + to_string(job.shape) + " by " + plan.method());

    plan.forward(source, target);
    EXPECT_LT(error_of(job, -1, widen(input), widen(device.download(target)), false), bound<Real>);
    plan.inverse(target);
    EXPECT_LT(distance_between(widen(device.download(target)), widen(input)), 2 * bound<Real>);
    plan.inverse(source);
    EXPECT_LT(error_of(job, 1, widen(input), widen(device.download(source)), false), bound<Real>);
}

/// Each line, cut or padded to another length.
template <class T>
std::vector<T> with_pitch(const std::vector<T>& lines, std::size_t pitch, std::size_t new_pitch) {
    std::vector<T> result(lines.size() / pitch * new_pitch);
    for (std::size_t line = 0; line < lines.size() / pitch; ++line) {
        std::copy_n(&lines[line * pitch], std::min(pitch, new_pitch), &result[line * new_pitch]);
    }
    return result;
}

template <class Real>
void check_real(const Device& device, const Case& job) {
    using Complex = std::complex<Real>;
    const std::size_t length = job.length();
    const std::size_t half = length / 2 + 1;
    const auto input = random_values<Real>(job.batch(length).size(), 2);
    const auto samples = device.upload(std::span{input}, job.batch(length));
    const auto bins = device.allocate<Complex>(job.batch(half));
    RealFft<Real> plan{device, {job.shape, job.norm}};
    SCOPED_TRACE("real " + to_string(job.shape) + " by " + plan.method());

    plan.forward(samples, bins);
    const std::vector<Wide> spectrum = widen(device.download(bins));
    EXPECT_LT(error_of(job, -1, widen(input), spectrum, false), bound<Real>);

    const std::vector<Real> padded = with_pitch(input, length, 2 * half);
    const View<Complex> in_place =
        plan.forward(device.upload(std::span{padded}, job.batch(2 * half)));
    EXPECT_LT(distance_between(widen(device.download(in_place)), spectrum), 2 * bound<Real>);
    const auto returned = with_pitch(device.download(plan.inverse(in_place)), 2 * half, length);
    EXPECT_LT(distance_between(widen(returned), widen(input)), 2 * bound<Real>);

    // These bins are those of no real signal. What cannot be is ignored, as in NumPy.
    const auto arbitrary = random_values<Complex>(bins.size(), 3);
    device.upload(arbitrary, bins);
    plan.inverse(bins, samples);
    EXPECT_LT(error_of(job, 1, widen(arbitrary), widen(device.download(samples)), true),
              bound<Real>);
    EXPECT_TRUE(device.download(bins) == arbitrary) << "the input was changed";
}

void check_floats(const Device& device, const Case& job) {
    check_complex<float>(device, job);
    check_real<float>(device, job);
}

void check_all(const Device& device, const Case& job) {
    check_floats(device, job);
    check_complex<double>(device, job);
    check_real<double>(device, job);
}

TWIDDLE_ON_EACH_DEVICE(FftAccuracy);

TEST_P(FftAccuracy, PowersOfTwoInRaggedBatches) {
    for (std::size_t length = 1; length <= 262144; length *= 2) {
        check_floats(device, {{length}, length <= 1024 ? 19U : 2U, Norm::ortho});
    }
}

TEST_P(FftAccuracy, LengthsWithALargePrime) {
    for (const std::size_t length :
         {61U, 127U, 251U, 509U, 1009U, 1016U, 2039U, 4093U, 4099U, 6007U, 8191U}) {
        check_floats(device, {{length}, length < 1024 ? 11U : 2U});
    }
}

TEST_F(OnGpu, WithoutCufftTheLibrarysOwnKernelsTakeWhatTheyCan) {
    const WithVariable forbidden{"TWIDDLE_CUFFT", "off"};
    for (const std::size_t length : {1U, 2U, 7U, 32U, 64U, 100U, 1000U, 1024U, 3000U, 4096U}) {
        if (length <= 1024 || is_hopper(device)) {
            check_floats(device, {{length}});
        }
    }
    EXPECT_THAT(error_from<DeviceError>([&] { check_complex<double>(device, {{64}}); }),
                testing::HasSubstr("cuFFT"));
}

TEST_F(OnGpu, SlowWithoutCufftLongRowsTakeTwoPhases) {
    if (!is_hopper(device)) {
        GTEST_SKIP() << "the tiles of some of these lengths need a Hopper's shared memory";
    }
    const WithVariable forbidden{"TWIDDLE_CUFFT", "off"};
    for (const std::size_t length : {10000U, 44100U, 1U << 18, 1U << 21}) {
        check_complex<float>(device, {{length}, 2});
    }
}

TEST_P(FftAccuracy, Tiles) {
    for (std::size_t height = 32; height <= 256; height *= 2) {
        for (std::size_t width = 32; width <= 256; width *= 2) {
            check_complex<float>(device, {{height, width}, 2});
        }
    }
}

TEST_P(FftAccuracy, TwoAndThreeAxes) {
    for (const Shape& shape :
         {Shape{6, 10}, Shape{7, 9}, Shape{17, 40}, Shape{1, 12}, Shape{12, 1}, Shape{1, 1, 1},
          Shape{4, 6, 5}, Shape{3, 1, 8}, Shape{5, 4, 1}, Shape{19, 16, 18}}) {
        check_all(device, {shape});
    }
}

TEST_P(FftAccuracy, EachNormalisation) {
    for (const Norm norm : {Norm::backward, Norm::ortho, Norm::forward}) {
        for (const Shape& shape : {Shape{112}, Shape{256}, Shape{32, 32}}) {
            check_all(device, {shape, 2, norm});
        }
    }
}

/// cuFFT takes a moment to plan each length, so the sweeps come in shares that can run in parallel.
class FftSweep : public DeviceTest,
                 public testing::WithParamInterface<std::tuple<std::size_t, std::string>> {
public:
    static constexpr std::size_t shares = 8;

protected:
    void SetUp() override { open(std::get<1>(GetParam())); }
    static std::size_t share() { return std::get<0>(GetParam()); }
};

INSTANTIATE_TEST_SUITE_P(, FftSweep,
                         testing::Combine(testing::Range<std::size_t>(0, FftSweep::shares),
                                          testing::Values("cpu", "gpu")),
                         [](const auto& instance) {
                             return std::get<1>(instance.param) +
                                    std::to_string(std::get<0>(instance.param));
                         });

TEST_P(FftSweep, SlowEveryLengthTo512) {
    for (std::size_t length = 1 + share(); length <= 512; length += shares) {
        check_all(device, {{length}, length < 64 ? 19U : 2U});
    }
}

TEST_P(FftSweep, SlowSampleOfLengthsTo2To22) {
    std::mt19937 generator{share()};
    for (std::size_t bits = 21 - share(); bits >= 9; bits -= std::min(bits, shares)) {
        const std::size_t lowest = std::size_t{1} << bits;
        check_all(device, {{lowest + generator() % lowest}, 1});
    }
    constexpr std::array<std::size_t, shares> smooth{1000,  1536,  3000,    15015,
                                                     44100, 59049, 1 << 20, 1 << 22};
    check_all(device, {{smooth.at(share())}, 1});
}

TEST_P(FftAccuracy, SlowManyRowsAndLargeArrays) {
    check_floats(device, {{32768}, 150});
    check_floats(device, {{65536}, 70});
    check_floats(device, {{131072}, 35});
    check_floats(device, {{256, 256}, 70});
    check_floats(device, {{600, 500}, 1});
    check_floats(device, {{40, 53, 64}, 2});
}

TEST(CpuFft, EachInstructionSet) {
    with_each_instruction_set([] {
        const Device device = Device::cpu(1);
        for (std::size_t length = 1; length <= 66; ++length) {
            check_all(device, {{length}, 19});
        }
        for (const std::size_t length : {154U, 200U, 256U}) {
            check_real<float>(device, {{length}, 17});
        }
        for (const Shape& shape :
             {Shape{143}, Shape{256}, Shape{1000}, Shape{1009}, Shape{16384}, Shape{33, 35}}) {
            check_all(device, {shape, 2});
        }
    });
}

TEST_F(OnGpu, SlowLargeBatchesOfLongRowsGoInTwoPhases) {
    for (const std::size_t length :
         {30000U, 44100U, 59049U, 100000U, 1U << 18, 1U << 20, 3U << 19}) {
        const std::size_t rows = (std::size_t{1} << 24) / length + 3;
        const Fft<float> plan{device, {.shape = {length}, .rows = rows}};
        if (is_hopper(device)) {
            EXPECT_THAT(plan.method(), testing::HasSubstr("two phases"));
        }
        check_complex<float>(device, {{length}, rows});
    }
}

TEST_F(OnGpu, CardsWithoutClustersTakeCufft) {
    const AsOldestCard oldest;
    for (const Shape& shape :
         {Shape{16384}, Shape{32768}, Shape{8191}, Shape{128, 128}, Shape{256, 256}}) {
        EXPECT_EQ((Fft<float>{device, {shape}}.method()), "cuFFT");
        check_floats(device, {shape, 2});
    }
}

}  // namespace
}  // namespace twiddle::test::fft_accuracy_test
