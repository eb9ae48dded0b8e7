#include "twiddle/stft.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/devices.hpp"
#include "support/reference.hpp"
#include "twiddle/error.hpp"

namespace twiddle::test::stft_test {
namespace {

using testing::HasSubstr;
using Pair = std::complex<float>;

TWIDDLE_ON_EACH_DEVICE(Stfts);

/// Every frame, from pieces of so many bytes.
Buffer<Pair> transform(const Device& device, const StftOptions& options,
                       std::span<const std::byte> bytes, std::size_t piece) {
    Stft stft{device, options};
    const auto input = device.upload(bytes);
    const std::size_t room = stft.max_frames(bytes.size() / options.format.sample_bytes());
    const auto frames = device.allocate<Pair>({room, options.bins()});
    std::size_t count = 0;
    for (std::size_t taken = 0; taken < bytes.size(); taken += piece) {
        count += stft.push(input.rows(taken, std::min(piece, bytes.size() - taken)),
                           frames.rows(count, room - count));
    }
    count += stft.flush(frames.rows(count, room - count));
    EXPECT_EQ(stft.flush(frames), 0);
    const std::vector<Pair> host = device.download(frames.rows(0, count));
    return device.upload(std::span{host}, {count, options.bins()});
}

/// Against direct sums under a Hann window, at every seventh value.
template <class Sample>
double error_of(const std::vector<Pair>& frames, const std::vector<Sample>& samples,
                const StftOptions& options) {
    const std::size_t size = options.fft_size;
    const std::size_t bins = options.bins();
    std::vector<std::complex<double>> padded(size - options.hop);
    padded.insert(padded.end(), samples.begin(), samples.end());
    EXPECT_EQ(frames.size(), (padded.size() + options.hop - 1) / options.hop * bins);
    padded.resize(padded.size() + size);
    const DirectSum sum{{size}, -1};
    Distance distance;
    for (std::size_t frame = 0; frame < frames.size() / bins; ++frame) {
        std::vector<std::complex<double>> windowed(size);
        for (std::size_t index = 0; index < size; ++index) {
            const double sine =
                std::sin(std::numbers::pi * static_cast<double>(index) / static_cast<double>(size));
            windowed[index] = padded[frame * options.hop + index] * sine * sine;
        }
        for (std::size_t bin = frame % 7; bin < bins; bin += 7) {
            distance.add(frames[frame * bins + bin], sum.at(windowed, bin, size));
        }
    }
    return distance.value();
}

/// The distance from the samples, and the zeros after them, given so many frames at a time.
template <class Sample>
double inverse_error(const Device& device, const StftOptions& options, const View<Pair>& frames,
                     const std::vector<Sample>& samples, std::size_t piece) {
    InverseStft inverse{device, options};
    const auto output = device.allocate<Sample>({samples.size() + options.hop - 1});
    inverse.push(frames.rows(1, 1), output);
    inverse.reset();
    std::size_t count = 0;
    for (std::size_t first = 0; first < frames.shape()[0]; first += piece) {
        count += inverse.push(frames.rows(first, std::min(piece, frames.shape()[0] - first)),
                              output.rows(count, output.size() - count));
    }
    EXPECT_GE(count, samples.size());
    const std::vector<Sample> got = device.download(output);
    Distance distance;
    for (std::size_t index = 0; index < count; ++index) {
        distance.add(Exact{got[index]}, index < samples.size() ? Exact{samples[index]} : 0);
    }
    return distance.value();
}

template <class Sample>
void check(const Device& device, std::size_t size, std::size_t hop) {
    SCOPED_TRACE(testing::Message() << size << " at " << hop << ", " << sizeof(Sample) << " bytes");
    const StftOptions options{.format = std::is_class_v<Sample> ? Format::cf32 : Format::rf32,
                              .fft_size = size,
                              .hop = hop};
    const auto samples = random_values<Sample>(3 * size + 1, 1);
    const auto bytes = std::as_bytes(std::span{samples});
    for (const std::size_t piece : {bytes.size(), size + 1}) {
        const Buffer<Pair> frames = transform(device, options, bytes, piece);
        EXPECT_LT(error_of(device.download(frames), samples, options), 1e-6);
        EXPECT_LT(inverse_error(device, options, frames, samples, piece == bytes.size() ? 1000 : 1),
                  1e-6);
    }
}

TEST_P(Stfts, FramesMatchDirectSumsAndTheInverseGivesTheSamplesBack) {
    for (const auto& [size, hop] :
         {std::pair{256U, 128U}, {1024U, 256U}, {400U, 160U}, {15U, 4U}, {2U, 1U}}) {
        check<Pair>(device, size, hop);
        check<float>(device, size, hop);
    }
}

TEST_P(Stfts, SlowEveryOtherKernelMatchesDirectSums) {
    for (const std::size_t size : {512U, 2048U, 4096U, 8192U}) {
        check<Pair>(device, size, size / 2);
        check<float>(device, size, size / 2);
    }
}

TEST_P(Stfts, FramesThatDoNotOverlapHaveAnInverseUnderAFlatWindow) {
    const StftOptions options{.fft_size = 256, .hop = 256, .window = {Window::Kind::rect}};
    const auto samples = random_values<Pair>(1000, 2);
    const auto frames = transform(device, options, std::as_bytes(std::span{samples}), 8000);
    EXPECT_LT(inverse_error(device, options, frames, samples, 3), 1e-6);
}

TEST_P(Stfts, MistakesAreRefused) {
    const auto error = error_from<ArgumentError>;
    EXPECT_THAT(error([&] { Stft{device, {.fft_size = 1}}; }), HasSubstr("FFT size"));
    EXPECT_THAT(error([&] { Stft{device, {.hop = 1025}}; }), HasSubstr("hop"));
    EXPECT_THAT(error([&] { InverseStft{device, {.hop = 1024}}; }), HasSubstr("no inverse"));
    const auto samples = device.allocate<Pair>({2048});
    const auto frames = device.allocate<Pair>({2, 512});
    EXPECT_THAT(error([&] { Stft(device, {}).push(samples, frames); }), HasSubstr("4096 values"));
    EXPECT_THAT(error([&] { InverseStft(device, {}).push(frames, samples); }),
                HasSubstr("rows of 1024 bins"));
}

}  // namespace
}  // namespace twiddle::test::stft_test
