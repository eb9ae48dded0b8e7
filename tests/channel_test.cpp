#include "twiddle/channel.hpp"

#include <atomic>
#include <future>
#include <numbers>
#include <thread>

#include "stream/latencies.hpp"
#include "support/devices.hpp"
#include "support/memory.hpp"
#include "support/reference.hpp"
#include "twiddle/error.hpp"

namespace twiddle::test::channel_test {
namespace {

using Complex = std::complex<float>;
using testing::ElementsAre;
using testing::HasSubstr;

TWIDDLE_ON_EACH_DEVICE(Channels);

/// Fills the ring with different blocks, and returns the error of their last rows.
template <class In, class Out>
double pipelined_error(const Device& device, std::size_t length, std::size_t rows) {
    FftChannel<In, Out> channel{device, {.shape = {length}, .rows = rows}};
    std::vector<std::vector<In>> blocks;
    for (unsigned seed = 0; seed < channel.slots(); ++seed) {
        channel.submit(blocks.emplace_back(random_values<In>(rows * length, seed)));
    }
    Distance distance;
    for (const std::vector<In>& block : blocks) {
        const auto result = channel.receive().value();
        const auto expected =
            plain_dft({block.end() - static_cast<std::ptrdiff_t>(length), block.end()});
        const auto bins = result.data().last(result.data().size() / rows);
        for (std::size_t bin = 0; bin < bins.size(); ++bin) {
            distance.add(bins[bin], expected[bin]);
        }
    }
    EXPECT_FALSE(channel.receive());
    return distance.value();
}

/// Older versions of GoogleMock cannot match a span.
template <class T>
std::vector<T> copy_of(std::span<const T> values) {
    return {values.begin(), values.end()};
}

TEST_P(Channels, ResultsComeInOrderOnEveryRoute) {
    EXPECT_LT((pipelined_error<float, Complex>(device, 1024, 3)), 1e-6);
    EXPECT_LT((pipelined_error<float, Complex>(device, 8192, 40)), 1e-6);
    EXPECT_LT((pipelined_error<Complex, Complex>(device, 96, 5)), 1e-6);
    EXPECT_LT((pipelined_error<double, std::complex<double>>(device, 256, 2)), 4e-15);
}

TEST_P(Channels, InverseOnes) {
    FftChannel<Complex, float> real{device, {.shape = {4}}};
    real.submit(std::vector<Complex>{4, {0, 2}, 0});
    const auto samples = real.receive().value();
    EXPECT_THAT(copy_of(samples.data()), ElementsAre(1, 0, 1, 2));

    ComplexChannel complex{device, {.shape = {4}, .direction = Direction::inverse}};
    complex.submit(std::vector<Complex>{0, 4, 0, 0});
    const auto turning = complex.receive().value();
    EXPECT_THAT(copy_of(turning.data()),
                ElementsAre(Complex{1}, Complex{0, 1}, Complex{-1}, Complex{0, -1}));
}

TEST_P(Channels, SpectraRunOnBetweenBlocksButNotOverADrop) {
    for (const std::size_t size : {256U, 200U}) {
        SpectrumChannel channel{device, {{.fft_size = size}, 4 * size, {WhenFull::drop, 2}}};
        const auto steady = [&](float level) { return std::vector<Complex>(4 * size, level); };
        const auto next = [&] { return channel.receive().value().traces(); };
        EXPECT_TRUE(channel.submit(steady(0.5)));
        EXPECT_TRUE(channel.submit(steady(0.5)));
        EXPECT_FALSE(channel.submit(steady(0.5)));
        EXPECT_EQ(next().frames, 7);
        EXPECT_EQ(next().frames, 8);
        channel.submit(steady(0.25));
        const Traces after = next();
        EXPECT_EQ(after.frames, 7);
        EXPECT_NEAR(after.max[size / 2], 0.0625, 1e-7);
        EXPECT_NEAR(after.min[size / 2], 0.0625, 1e-7);
        EXPECT_THROW(channel.submit(std::vector<std::int16_t>(16 * size)), ArgumentError);
    }
}

TEST_P(Channels, AFullRingDropsAndCounts) {
    RealChannel channel{device, {.shape = {128}, .ring = {WhenFull::drop, 2}}};
    const std::vector<float> block(128);
    std::vector<std::uint64_t> indices;
    for (int round = 0; round < 2; ++round) {
        for (int count = 0; count < 5; ++count) {
            EXPECT_EQ(channel.submit(block), count < 2);
        }
        while (const auto result = channel.receive()) {
            indices.push_back(result->index());
        }
    }
    EXPECT_THAT(indices, ElementsAre(0, 1, 5, 6));
    const ChannelStats stats = channel.stats();
    EXPECT_THAT((std::array{stats.submitted, stats.received, stats.dropped}), ElementsAre(4, 4, 6));
    EXPECT_GT(stats.median_latency, 0);
    EXPECT_GE(stats.max_latency, stats.p99_latency);
}

TEST_P(Channels, AFullRingBlocksForTheReceiverAndLosesNothing) {
    RealChannel channel{device, {.shape = {128}, .ring = {.slots = 2}}};
    auto sums = std::async(std::launch::async, [receiver = channel.split()]() mutable {
        std::vector<float> seen;
        while (const auto result = receiver.receive()) {
            std::this_thread::sleep_for(std::chrono::microseconds{100});
            seen.push_back(result->data()[0].real());
        }
        return seen;
    });
    std::vector<float> expected;
    for (int block = 0; block < 100; ++block) {
        channel.submit(std::vector(128, static_cast<float>(block)));
        expected.push_back(static_cast<float>(128 * block));
    }
    channel.close();
    EXPECT_EQ(sums.get(), expected);
}

TEST_P(Channels, WhatWouldHangIsAnError) {
    const std::vector<float> block(128);
    RealChannel channel{device, {.shape = {128}, .ring = {.slots = 1}}};
    channel.submit(block);
    EXPECT_THAT(error_from<StateError>([&] { channel.submit(block); }), HasSubstr("never end"));

    std::optional receiver{channel.split()};
    EXPECT_THROW(channel.receive(), StateError);
    auto sender = std::async(
        std::launch::async, [&] { return error_from<StateError>([&] { channel.submit(block); }); });
    receiver.reset();
    EXPECT_THAT(sender.get(), HasSubstr("receiver is gone"));
}

TEST_P(Channels, AnErrorReachesItsOwnCallerAndCostsNoSlot) {
    RealChannel first{device, {.shape = {128}, .ring = {.slots = 1}}};
    RealChannel second{device, {.shape = {128}}};
    EXPECT_THAT(error_from<ArgumentError>([&] { first.submit(std::vector<float>(127)); }),
                HasSubstr("512 bytes"));
    EXPECT_THAT(error_from<ArgumentError>([&] { second.submit(first.acquire().value()); }),
                HasSubstr("another channel"));
    EXPECT_TRUE(first.submit(std::vector<float>(128)));
    EXPECT_TRUE(second.submit(std::vector<float>(128)));
    EXPECT_THROW((RealChannel{device, {.shape = {8192}, .rows = std::size_t{1} << 40}}),
                 MemoryError);
}

TEST_P(Channels, AResultOutlivesAChannelWithWorkInFlight) {
    std::optional<ChannelResult<Complex>> result;
    {
        RealChannel channel{device, {.shape = {8192}, .rows = 40}};
        for (std::size_t block = 0; block < channel.slots(); ++block) {
            channel.submit(std::vector<float>(40 * 8192, 1));
        }
        result = channel.receive();
    }
    EXPECT_EQ(result.value().data()[0], 8192.0F);
}

/// Streams blocks with a few in flight, and returns how many came back wrong. Each row of each
/// block is an impulse with a place and a height of its own, so its bins have a closed form.
std::size_t stream_impulses(const Device& device, std::size_t thread, std::size_t blocks,
                            std::size_t length, std::size_t rows) {
    std::vector<Complex> roots;
    for (std::size_t power = 0; power < length; ++power) {
        roots.emplace_back(std::polar(
            1.0, -2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(length)));
    }
    const auto place = [&](std::size_t block, std::size_t row) {
        return (block * 31 + row * 7 + thread * 101) % length;
    };
    const auto height = [&](std::size_t block) {
        return static_cast<float>(1 + thread + 16 * (block % 1000));
    };
    RealChannel channel{device, {.shape = {length}, .rows = rows}};
    std::size_t right = 0;
    const auto check = [&](const ChannelResult<Complex>& result) {
        const std::size_t bins = length / 2 + 1;
        const float level = height(result.index());
        std::size_t mistakes = 0;
        for (std::size_t row = 0; row < rows; ++row) {
            const std::size_t shift = place(result.index(), row);
            const std::span<const Complex> got = result.data().subspan(row * bins, bins);
            for (std::size_t bin = 0; bin < bins; ++bin) {
                const Complex miss = got[bin] - level * roots[bin * shift & (length - 1)];
                mistakes +=
                    miss.real() * miss.real() + miss.imag() * miss.imag() < 1e-11F * level * level
                        ? 0U
                        : 1U;
            }
        }
        right += mistakes == 0 && result.index() == right ? 1U : 0U;
    };
    for (std::size_t block = 0; block < blocks; ++block) {
        auto slot = channel.acquire().value();
        std::ranges::fill(slot.data(), 0.0F);
        for (std::size_t row = 0; row < rows; ++row) {
            slot.data()[row * length + place(block, row)] = height(block);
        }
        channel.submit(std::move(slot));
        if (block >= 2) {
            check(channel.receive().value());
        }
    }
    while (const auto result = channel.receive()) {
        check(*result);
    }
    return blocks - right;
}

void run_crowd(const Device& device, std::size_t threads, std::size_t blocks, std::size_t length,
               std::size_t rows) {
    std::atomic<bool> done = false;
    auto comings_and_goings = std::async(std::launch::async, [&] {
        for (std::size_t round = 0; !done; ++round) {
            const std::size_t size = std::size_t{256} << round % 4;
            RealChannel passing{device, {.shape = {size}}};
            passing.submit(std::vector<float>(size));
            std::this_thread::sleep_for(std::chrono::milliseconds{1});
        }
    });
    std::vector<std::future<std::size_t>> mistakes;
    for (std::size_t thread = 0; thread < threads; ++thread) {
        mistakes.push_back(
            std::async(std::launch::async, stream_impulses, device, thread, blocks, length, rows));
    }
    std::ranges::for_each(mistakes, &std::future<std::size_t>::wait);
    done = true;
    comings_and_goings.get();
    for (auto& count : mistakes) {
        EXPECT_EQ(count.get(), 0);
    }
}

TEST_P(Channels, ManyThreadsWhileOthersComeAndGo) {
    run_crowd(device, 4, 50, 1024, 3);
}

TEST_F(OnGpu, SlowSixteenThreadsOfTenThousandBlocksInFlatMemory) {
    run_crowd(device, 16, 200, 8192, 8);
    const double before = resident_mebibytes();
    run_crowd(device, 16, 10000, 8192, 8);
    EXPECT_LT(resident_mebibytes() - before, 32);
}

TEST(Latencies, PercentilesAreGoodToFivePercent) {
    detail::Latencies latencies;
    EXPECT_EQ(latencies.percentile(0.5), 0);
    for (int micros = 1; micros <= 1000; ++micros) {
        latencies.add(micros * 1e-6);
    }
    EXPECT_NEAR(latencies.percentile(0.5), 500e-6, 25e-6);
    EXPECT_NEAR(latencies.percentile(0.99), 990e-6, 50e-6);
}

}  // namespace
}  // namespace twiddle::test::channel_test
