// The public Pipeline against sums in long double. Python's tests run random lists against NumPy.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "support/cache.hpp"
#include "support/devices.hpp"
#include "support/reference.hpp"
#include "twiddle/error.hpp"
#include "twiddle/pipeline_plan.hpp"

namespace twiddle::test::own_pipeline_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Pair = std::complex<float>;
using Wide = std::complex<double>;

TWIDDLE_ON_EACH_DEVICE(OwnPipeline);

/// Runs the check with each executor that the device has.
void with_each_executor(const Device& device, const std::function<void(const char*)>& check) {
    check(device.is_gpu() ? "fused" : "on the CPU");
    if (device.is_gpu()) {
        const WithVariable no_compiler{"TWIDDLE_NVRTC", "off"};
        check("staged");
    }
}

template <class T>
double distance(const std::vector<T>& got, const std::vector<Exact>& expected) {
    EXPECT_EQ(got.size(), expected.size());
    Distance distance;
    for (std::size_t index = 0; index < expected.size(); ++index) {
        distance.add(Exact{got.at(index)}, expected[index]);
    }
    return distance.value();
}

/// The results of one row that comes in pieces of growing length, joined.
template <class Out, class In>
std::vector<Out> streamed(const Device& device, PipelineStream& stream, const View<In>& samples) {
    std::vector<Out> all;
    const auto out = device.allocate<Out>({4 * samples.size()});
    const auto keep = [&](const Shape& shape) {
        std::ranges::copy(device.download(out.rows(0, shape.size())), std::back_inserter(all));
    };
    for (std::size_t first = 0, count = 0; first < samples.size(); count = 3 * count + 1) {
        count = std::min(count, samples.size() - first);
        keep(stream.push(samples.rows(std::exchange(first, first + count), count), out));
    }
    keep(stream.finish(out));
    return all;
}

TEST_P(OwnPipeline, LogBandsOfABatchOfRealFrames) {
    constexpr std::size_t rows = 2;
    constexpr std::size_t length = 2001;  // so the second row starts between two pairs
    constexpr std::size_t frames = 11;
    constexpr std::size_t bands = 13;
    const auto samples = random_values<float>(rows * length, 1);
    const auto window = random_values<double>(400, 2);
    std::vector<double> matrix(bands * 201);
    for (std::size_t band = 0; band < bands; ++band) {
        std::fill_n(&matrix[band * 201 + 15 * band], 9 + band, 0.5);
    }
    std::vector<Exact> expected;
    const DirectSum sum{{400}, -1};
    for (std::size_t frame = 0; frame < rows * frames; ++frame) {
        std::vector<Wide> values(window.begin(), window.end());
        for (std::size_t index = 0; index < 400; ++index) {
            values[index] *= samples[frame / frames * length + frame % frames * 160 + index];
        }
        for (std::size_t band = 0; band < bands; ++band) {
            long double power = 1e-6L;
            for (std::size_t bin = 15 * band; bin < 16 * band + 9; ++bin) {
                power += std::norm(sum.at(values, bin, 400)) / 2;
            }
            expected.emplace_back(std::log(power));
        }
    }
    const Pipeline powers = Pipeline{400, 160}.multiply(window).rfft().power();
    const Pipeline features =
        powers.bands({matrix, {bands, 201}}).map(log(Expression::placeholder() + 1e-6));
    const auto input = device.upload(std::span{samples}, {rows, length});
    with_each_executor(device, [&](const char* executor) {
        PipelinePlan plan{device, features, {Format::rf32}};
        EXPECT_THAT(plan.explain(), AllOf(HasSubstr(executor), HasSubstr("[..., frames, 201]")));
        const auto out = device.allocate<float>(plan.output_shape(input.shape()));
        EXPECT_EQ(plan.run(input, out), (Shape{rows, frames, bands}));
        EXPECT_LT(distance(device.download(out), expected), 1e-6);
    });
}

TEST_P(OwnPipeline, AnOverlapAddFilterStreamsAndTakesNewTaps) {
    constexpr std::size_t block = 70;
    constexpr std::size_t size = 90;
    const auto samples = random_values<float>(30 * block, 3);
    const auto input = device.upload(std::span{samples});
    // A table of these turns delays the samples by so many.
    const auto delay = [](double by) {
        std::vector<Wide> turns;
        for (double bin = 0; turns.size() <= size / 2; ++bin) {
            turns.push_back(std::polar(1.0, -2 * std::numbers::pi * bin * by / size));
        }
        return turns;
    };
    const Pipeline filter =
        Pipeline{block}.pad(size).rfft().multiply(delay(3)).irfft().overlap_add(block);
    with_each_executor(device, [&](const char* /*executor*/) {
        PipelineStream stream{device, filter, {Format::rf32}};
        for (const int by : {3, 17}) {
            std::vector<Exact> expected(samples.size() + size - block);
            std::ranges::copy(samples, expected.begin() + by);
            EXPECT_LT(distance(streamed<float>(device, stream, input), expected), 1e-6);
            stream.set_table(0, delay(17));
        }
    });
}

TEST_P(OwnPipeline, ABankOfMatchedFiltersFindsEachDelay) {
    constexpr std::size_t size = 1000;
    constexpr std::size_t templates = 3;
    // Each frame is an impulse of half full scale, and each template a delay.
    std::vector<std::int16_t> samples(2 * 9 * size);
    std::vector<Wide> bank;
    std::vector<std::int64_t> expected;
    for (std::size_t frame = 0; frame < 9; ++frame) {
        samples[2 * (frame * size + 111 * frame) + 1] = 16384;
        for (std::size_t row = 0; row < templates; ++row) {
            expected.push_back(static_cast<std::int64_t>((111 * frame + 70 * row) % size));
        }
    }
    for (std::size_t entry = 0; entry < templates * size; ++entry) {
        const std::size_t turns = entry % size * 70 * (entry / size);
        bank.push_back(std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(turns) / size));
    }
    const Pipeline search =
        Pipeline{size}.fft().multiply({bank, {templates, size}}).ifft().power().peak();
    const auto input = device.upload(std::span{samples}, {9 * size, 2});
    with_each_executor(device, [&](const char* /*executor*/) {
        const auto values = device.allocate<float>({expected.size()});
        const auto indices = device.allocate<std::int64_t>({expected.size()});
        PipelinePlan plan{device, search, {Format::ci16}};
        EXPECT_EQ(plan.run(input, {values, indices}), (Shape{9, templates}));
        EXPECT_EQ(device.download(indices), expected);
        EXPECT_THAT(device.download(values), testing::Each(testing::FloatNear(0.25F, 1e-6F)));
    });
}

TEST_P(OwnPipeline, GroupsOfAnyLengthAreReducedAcrossPieces) {
    constexpr std::size_t frames = 700;
    constexpr std::size_t hop = 40;  // which leaves gaps
    const auto samples = random_values<float>(frames * hop, 4);
    const auto input = device.upload(std::span{samples});
    for (const std::size_t every : {3U, 300U, 0U}) {
        const std::size_t group = every != 0 ? every : frames;
        std::vector<Exact> expected(frames / group * 9, 9);
        for (std::size_t place = 0; place < frames / group * group * 9; ++place) {
            const float* const first = &samples[place / 9 * hop + place % 9 + 2];
            Exact& least = expected[place / 9 / group * 9 + place % 9];
            least = std::min<long double>(least.real(), first[0] + first[12] + first[24]);
        }
        const Pipeline lowest = Pipeline{36, hop}.fold(12).crop(2, 11).reduce(
            "min", every != 0 ? std::optional{every} : std::nullopt);
        with_each_executor(device, [&](const char* /*executor*/) {
            PipelineStream stream{device, lowest, {Format::rf32}};
            EXPECT_LT(distance(streamed<float>(device, stream, input), expected), 1e-6);
        });
    }
}

TEST_P(OwnPipeline, MapsAgreeWithTheStandardLibraryOnEachInstructionSet) {
    const auto samples = random_values<Pair>(700, 5);
    std::vector<Exact> expected;
    for (const Exact z : samples) {
        expected.push_back(z.real() > 0 ? std::sqrt(z) * std::exp(9.0L * z) / (z + 3.0L)
                                        : std::log(z) + std::sin(20.0L * z) * std::abs(z) * 1e-6L);
    }
    const Expression z = Expression::placeholder();
    const Pipeline mapped = Pipeline{350}.map(
        where(real(z) > 0, sqrt(z) * exp(9 * z) / (z + 3), log(z) + sin(20 * z) * abs(z) * 1e-6));
    const auto input = device.upload(std::span{samples});
    const auto check = [&](const char* /*executor*/ = nullptr) {
        const auto out = device.allocate<Pair>({samples.size()});
        PipelinePlan{device, mapped}.run(input, out);
        EXPECT_LT(distance(device.download(out), expected), 1e-6);
    };
    device.is_gpu() ? with_each_executor(device, check) : with_each_instruction_set(check);
}

/// The CPU takes short frames a bundle at a time, and 19 leave the last bundle short at every
/// width.
TEST_P(OwnPipeline, ShortFramesGoThroughEveryStageOnEachInstructionSet) {
    constexpr std::size_t frames = 19;
    constexpr std::size_t size = 27;
    constexpr std::size_t hop = 5;
    const auto samples = random_values<float>((frames - 1) * hop + size, 6);
    const auto window = random_values<double>(size, 7);
    const auto response = random_values<Wide>(16, 8);
    const auto matrix = random_values<Wide>(3 * 10, 9);
    std::vector<Exact> expected;
    for (std::size_t frame = 0; frame < frames; ++frame) {
        const std::span own{&samples[frame * hop], size};
        const double mean = std::accumulate(own.begin(), own.end(), 0.0) / size;
        std::vector<Wide> values(30);
        for (std::size_t index = 0; index < size; ++index) {
            values[index] = (own[index] - mean) * window[index];
        }
        values = plain_dft(values);
        // An inverse is the conjugate of the transform of the conjugates.
        for (std::size_t bin = 0; bin < 16; ++bin) {
            const Wide product = values[bin] * response[bin];
            values[bin] = std::conj(product * std::abs(product)) / 30.0;
            values[(30 - bin) % 30] = std::conj(values[bin]);
        }
        values = plain_dft(values);
        std::vector<Wide> folded(10);
        for (std::size_t index = 0; index < 20; ++index) {
            folded[index % 10] += values[3 + index].real() / 10;
        }
        folded = plain_dft(folded);
        for (std::size_t band = 0; band < 3; ++band) {
            Wide sum;
            for (std::size_t bin = 0; bin < 10; ++bin) {
                sum += std::conj(folded[bin]) * matrix[band * 10 + bin];
            }
            expected.emplace_back(std::norm(sum));
        }
    }
    const Expression z = Expression::placeholder();
    const Pipeline bins = Pipeline{size, hop}.detrend().multiply(window).pad(30).rfft();
    const Pipeline shaped = bins.multiply(response).map(z * abs(z)).irfft().crop(3, 23);
    const Pipeline whole = shaped.fold(10).ifft().bands({matrix, {3, 10}}).power();
    const auto input = device.upload(std::span{samples});
    const auto check = [&](const char* /*executor*/ = nullptr) {
        const auto out = device.allocate<float>({frames, 3});
        PipelinePlan{device, whole, {Format::rf32}}.run(input, out);
        // The result goes as the fourth power of the samples, and so has four times their error.
        EXPECT_LT(distance(device.download(out), expected), 4e-6);
    };
    device.is_gpu() ? with_each_executor(device, check) : with_each_instruction_set(check);
}

TEST_P(OwnPipeline, RefusesAWrongView) {
    const auto error = error_from<ArgumentError>;
    const WithVariable no_compiler{"TWIDDLE_NVRTC", "off"};
    PipelinePlan plan{device, Pipeline{8}.fft()};
    const auto input = device.allocate<Pair>({16});
    const auto floats = device.allocate<float>({33});
    EXPECT_THAT(error([&] { plan.run(input, floats); }), HasSubstr("std::complex<float>"));
    EXPECT_THAT(error([&] { plan.run(input, input); }), HasSubstr("overlap"));
    EXPECT_THAT(error([&] { plan.run(floats, input); }), HasSubstr("whole number"));
    EXPECT_THAT(error([&] { plan.run(floats.rows(0, 14), input); }), HasSubstr("fewer than the 8"));
    EXPECT_THAT(error([&] { plan.run(floats.rows(0, 32), input.rows(0, 15)); }),
                HasSubstr("would write 16 values"));
    // Floats that start between two samples are still read.
    device.upload(std::vector(33, 1.0F), floats);
    plan.run(floats.rows(1, 32), input);
    EXPECT_EQ(device.download(input).at(8), Pair(8, 8));
}

TEST(PipelineStages, AMistakeNamesBothSides) {
    const auto error = [](const auto& add) {
        return error_from<ArgumentError>([&] { (void)add(); });
    };
    const Pipeline bins = Pipeline{400}.rfft();
    EXPECT_EQ(error([&] { return bins.multiply(std::vector(400, 1.0)); }),
              "multiply([400]) has rows of 400 entries, but rfft() gives [..., frames, 201]");
    EXPECT_THAT(error([&] { return bins.peak(); }),
                HasSubstr("peak() takes real values, but rfft() gives complex ones"));
    EXPECT_THAT(error([&] { return bins.map(Expression::placeholder() < 0); }),
                HasSubstr("a comparison"));
    EXPECT_THAT(error([&] { return PipelinePlan{Device::cpu(), bins}; }),
                HasSubstr("from complex samples"));
    Expression deep = Expression::placeholder();
    const auto deepen = [&] {
        for (std::size_t depth = 0; depth <= Expression::max_operations; ++depth) {
            deep = deep * deep;
        }
        return deep;
    };
    EXPECT_THAT(error(deepen), HasSubstr("at most 256 operations"));
}

}  // namespace
}  // namespace twiddle::test::own_pipeline_test
