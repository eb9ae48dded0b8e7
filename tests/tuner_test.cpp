// The tuner, the channelizer, the correlator and their relatives. The Python tests try many more
// cases against SciPy; these are small enough for the sanitizers.
#include "twiddle/tuner.hpp"

#include <algorithm>
#include <numbers>

#include "support/devices.hpp"
#include "support/reference.hpp"
#include "twiddle/channelizer.hpp"
#include "twiddle/correlator.hpp"
#include "twiddle/cross_plan.hpp"
#include "twiddle/error.hpp"
#include "twiddle/upfirdn.hpp"

namespace twiddle::test::tuner_test {
namespace {

using testing::HasSubstr;
using Pair = std::complex<float>;

TWIDDLE_ON_EACH_DEVICE(Signals);

Exact turned(long double turns) {
    return std::polar(1.0L, 2 * std::numbers::pi_v<long double> * (turns - std::floor(turns)));
}

/// Calls `push(piece)` on ragged pieces, some of which end inside a sample unless they are `whole`.
template <class Push>
void in_pieces(const Device& device, const std::vector<Pair>& samples, bool whole,
               const Push& push) {
    const auto bytes = device.upload(std::as_bytes(std::span{samples}));
    for (std::size_t taken = 0, size = 3; taken < bytes.size(); size = size * 7 + 2) {
        const std::size_t count = std::min(whole ? 8 * size : size, bytes.size() - taken);
        push(bytes.rows(taken, count));
        taken += count;
    }
}

TEST_P(Signals, ATunerKeepsItsPhaseAfterATrillionSamples) {
    constexpr std::uint64_t first = 1'000'000'000'007;
    constexpr std::uint64_t rate = 2'400'000;
    const auto tone = [](std::uint64_t hertz, std::uint64_t sample) {
        return turned(static_cast<long double>(sample % rate * hertz % rate) / rate);
    };
    std::vector<Pair> samples;
    for (std::uint64_t index = first; index < first + 40'001; ++index) {
        samples.emplace_back(tone(317'001, index) + tone(380'000, index));
    }
    Tuner tuner{device,
                {.sample_rate = rate,
                 .center = 1e9,
                 .band = Band{1'000'280'001, 1'000'320'001},
                 .output_rate = 50'001.5,
                 .first_sample = first}};
    const auto output = device.allocate<Pair>({tuner.max_outputs(samples.size()) + 1});
    std::size_t count = 0;
    const auto rest = [&] { return output.rows(count, output.size() - count); };
    in_pieces(device, samples, false,
              [&](const auto& piece) { count += tuner.push(piece, rest()); });
    count += tuner.flush(rest());
    ASSERT_EQ(count, 834);
    const std::vector<Pair> got = device.download(output);
    Distance distance;
    for (std::size_t index = 40; index < count - 40; ++index) {
        distance.add(got[index], tone(17'000, first) * turned(17'000.0L * index / 50'001.5L));
    }
    EXPECT_LT(distance.value(), 1e-4);
    EXPECT_THAT(error_from<ArgumentError>([&] { tuner.push(output, device.allocate<Pair>({3})); }),
                HasSubstr("would write 18 values"));
}

TEST_P(Signals, AChannelIsItsCarrierMixedDownFilteredAndDecimated) {
    const auto samples = random_values<Pair>(3001, 1);
    for (const ChannelizerOptions& options :
         {ChannelizerOptions{.into = 64, .taps = 3},
          {.into = 20, .oversample = 2, .filter = random_numbers(50, 2), .pick = {19, 4, 7}}}) {
        Channelizer channelizer{device, options};
        const auto output = device.allocate<Pair>({channelizer.max_rows(3001), options.picked()});
        std::size_t rows = 0;
        const auto rest = [&] { return output.rows(rows, output.shape()[0] - rows); };
        in_pieces(device, samples, false,
                  [&](const auto& piece) { rows += channelizer.push(piece, rest()); });
        rows += channelizer.flush(rest());
        ASSERT_EQ(rows, 3000 / options.decimation() + 1);
        const std::vector<Pair> got = device.download(output);
        const std::vector<double> taps = options.prototype_taps();
        Distance distance;
        for (std::size_t cell = 0; cell < got.size(); cell += 7) {
            const std::size_t channel = options.channel_at(cell % options.picked());
            Exact sum;
            for (std::size_t tap = 0; tap < taps.size(); ++tap) {
                const std::size_t at =
                    cell / options.picked() * options.decimation() + (taps.size() - 1) / 2 - tap;
                if (at < samples.size()) {
                    sum += Exact{taps[tap]} * Exact{samples[at]} /
                           turned(static_cast<long double>(channel * at) / options.into);
                }
            }
            distance.add(got[cell], sum);
        }
        EXPECT_LT(distance.value(), 1e-6) << options.into;
    }
}

TEST_P(Signals, ACorrelatorFindsWhatWasHiddenAtAnyScale) {
    constexpr std::size_t length = 100;
    const auto codes = random_values<Pair>(2 * length, 1);
    std::vector<Pair> samples = random_values<Pair>(2500, 2);
    for (std::size_t index = 0; index < length; ++index) {
        samples[2400 + index] += codes[index] * Pair{turned(0.02L * index)};
        samples[700 + index] += codes[length + index] * Pair{turned(-0.01L * index)};
    }
    std::ranges::for_each(samples, [](Pair& sample) { sample *= 1e-23F; });
    const auto expect_found = [&](CorrelatorOptions options, std::uint64_t first,
                                  std::uint64_t second) {
        options.doppler = {-0.02, 0.01, 0.02};
        Correlator correlator{device, {codes, {2, length}}, options};
        in_pieces(device, samples, true, [&](const auto& piece) { correlator.push(piece); });
        const Correlation found = correlator.finish();
        ASSERT_EQ(found.matches.size(), 2);
        EXPECT_EQ(found.matches[0].sample, first);
        EXPECT_EQ(found.matches[1].sample, second);
        EXPECT_NEAR(found.matches[0].doppler, 0.02, 1e-9);
        EXPECT_NEAR(found.matches[1].doppler, -0.01, 1e-9);
    };
    expect_found({}, 2400, 700);
    expect_found({.threshold = 14, .keep_map = true}, 2400, 700);
    samples.resize(2599);
    expect_found({.integrate = true}, 0, 0);
}

TEST_P(Signals, UpfirdnMatchesTheDirectSumInBothItsWays) {
    const auto taps = random_values<double>(41, 1);
    const auto samples = random_values<float>(2 * 1500, 2);
    for (const auto& [up, down] : {std::pair{1U, 4U}, {3U, 7U}}) {
        const auto output = device.allocate<float>({2, 900});
        Upfirdn{device, taps, {Format::rf32, up, down, 5}}.run(
            device.upload(std::span{samples}, {2, 1500}), output);
        const std::vector<float> got = device.download(output);
        Distance distance;
        for (std::size_t index = 0; index < got.size(); ++index) {
            long double sum = 0;
            for (std::size_t tap = 0; tap < taps.size(); ++tap) {
                const std::size_t at = 5 + index % 900 * down - tap;
                sum += at % up == 0 && at / up < 1500
                           ? taps[tap] * samples[index / 900 * 1500 + at / up]
                           : 0;
            }
            distance.add(got[index], sum);
        }
        EXPECT_LT(distance.value(), 1e-6) << up;
    }
}

TEST_P(Signals, ACrossPlanAveragesTheProductsOfTwoInputs) {
    const auto first = random_values<Pair>(3 * 640, 1);
    const auto second = random_values<Pair>(3 * 640, 2);
    CrossPlan plan{device, Pipeline{64}.fft()};
    const auto mean = device.allocate<Pair>({3, plan.length()});
    plan.run<Pair>(device.upload(std::span{first}, {3, 640}),
                   device.upload(std::span{second}, {3, 640}), mean);
    std::vector<Exact> sums(mean.size());
    for (std::ptrdiff_t start = 0; start < std::ssize(first); start += 64) {
        const auto x = plain_dft({first.begin() + start, first.begin() + start + 64});
        const auto y = plain_dft({second.begin() + start, second.begin() + start + 64});
        for (std::size_t bin = 0; bin < 64; ++bin) {
            sums[static_cast<std::size_t>(start) / 640 * 64 + bin] +=
                std::conj(x[bin]) * y[bin] / 10.0;
        }
    }
    Distance distance;
    for (std::size_t index = 0; const Pair value : device.download(mean)) {
        distance.add(value, sums[index++]);
    }
    EXPECT_LT(distance.value(), 1e-6);
    EXPECT_THAT(error_from<ArgumentError>([&] { CrossPlan(device, Pipeline{64}.power()); }),
                HasSubstr("one complex frame"));
}

}  // namespace
}  // namespace twiddle::test::tuner_test
