// The burst detector on frames whose powers are drawn directly, and the noise floor of a passband.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <tuple>

#include "twiddle/detection.hpp"
#include "twiddle/error.hpp"
#include "twiddle/measure.hpp"

namespace twiddle::test::detection_test {
namespace {

/// With no window and no overlap, the cells of white noise are independent and exponential. A bin
/// is 1 Hz wide, a frame lasts 1 s, and bin k is at k Hz.
Traces layout_of(std::size_t bins) {
    Traces layout;
    for (std::size_t bin = 0; bin < bins; ++bin) {
        layout.frequency.push_back(static_cast<double>(bin));
    }
    layout.bin_spacing = 1;
    layout.resolution_bandwidth = 1;
    layout.fft_size = bins;
    layout.hop = bins;
    layout.window = {Window::Kind::rect};
    layout.sample_rate = static_cast<double>(bins);
    return layout;
}

struct Frames {
    Frames(std::size_t frame_count, std::size_t bin_count, float noise = 1)
        : count(frame_count), bins(bin_count), power(count * bins) {
        std::mt19937 random(1);
        std::exponential_distribution<float> draw;
        std::ranges::generate(power, [&] { return noise * draw(random); });
    }

    void add(std::size_t frame, std::size_t frames, std::size_t bin, std::size_t width,
             float level) {
        for (std::size_t row = frame; row < frame + frames; ++row) {
            for (std::size_t column = bin; column < bin + width; ++column) {
                power[row * bins + column] += level;
            }
        }
    }

    [[nodiscard]] FrameBlock block(std::size_t first, std::size_t frames, double gain = 1) const {
        return {first * bins, std::min(frames, count - first), bins, bins, &power[first * bins],
                gain};
    }

    [[nodiscard]] Detection detect(const DetectionOptions& options = {}, double gain = 1) const {
        BurstDetector detector(layout_of(bins), options);
        detector.push(block(0, count, gain));
        return detector.result();
    }

    std::size_t count;
    std::size_t bins;
    std::vector<float> power;
};

auto fields(const DetectedBurst& burst) {
    return std::tuple{burst.first_sample, burst.samples, burst.band.low, burst.band.high,
                      burst.power,        burst.snr,     burst.emitter};
}

TEST(Detection, MeasuresABurstAtAnyLevel) {
    for (const float noise : {1e-25F, 1.0F, 1e25F}) {
        for (const double gain : {1e-30, 1e30}) {
            Frames frames(700, 128, noise);
            frames.add(200, 400, 40, 10, 100 * noise);
            const Detection found = frames.detect({}, gain);
            ASSERT_EQ(found.bursts.size(), 1);
            const DetectedBurst& burst = found.bursts[0];
            EXPECT_NEAR(static_cast<double>(burst.first_sample), 200 * 128, 8);
            EXPECT_NEAR(static_cast<double>(burst.samples), 400 * 128, 16);
            EXPECT_NEAR(burst.band.low, 39.5, 0.1);
            EXPECT_NEAR(burst.band.high, 49.5, 0.1);
            EXPECT_NEAR(burst.power, decibels(1000 * gain * noise), 0.05);
            EXPECT_NEAR(burst.snr, 20, 0.7);
        }
    }
}

TEST(Detection, DoesNotDependOnTheBlocksOrOnBeingAsked) {
    Frames frames(900, 64);
    for (std::size_t burst = 0; burst < 20; ++burst) {
        frames.add(43 * burst, 1 + burst, 2 * burst, 8, 50);
    }
    const Detection whole = frames.detect();
    ASSERT_EQ(whole.bursts.size(), 20);
    for (const std::size_t step : {1, 97}) {
        BurstDetector detector(layout_of(64), {});
        for (std::size_t first = 0; first < frames.count; first += step) {
            detector.push(frames.block(first, step));
            if (first % 97 == 0) {
                EXPECT_LE(detector.result().bursts.size(), 20);
            }
        }
        EXPECT_TRUE(std::ranges::equal(detector.result().bursts, whole.bursts, {}, fields, fields));
    }
}

TEST(Detection, BridgesOnlyShortGapsAndDoesNotCountThem) {
    Frames frames(200, 64);
    frames.add(50, 100, 20, 4, 100);
    frames.power[70 * 64] = std::numeric_limits<float>::quiet_NaN();
    BurstDetector detector(layout_of(64), {.min_gap = 5});
    detector.push(frames.block(0, 100));
    FrameBlock later = frames.block(100, 100);
    later.first_sample += 1000 * 64;
    detector.push(later);
    const Detection found = detector.result();
    ASSERT_EQ(found.bursts.size(), 2);
    EXPECT_NEAR(static_cast<double>(found.bursts[0].samples), 50 * 64, 4);
    EXPECT_EQ(found.bursts[1].first_sample, 1100 * 64);
    ASSERT_EQ(found.emitters.size(), 1);
    EXPECT_NEAR(found.emitters[0].duty_cycle, 0.5, 0.01);
}

TEST(Detection, JoinsAcrossPausesShorterThanTheGap) {
    Frames frames(1000, 64);
    for (const std::size_t frame : {100, 130, 700}) {
        frames.add(frame, 20, 20, 4, 100);
    }
    EXPECT_EQ(frames.detect({.min_gap = 0}).bursts.size(), 3);
    EXPECT_EQ(frames.detect({.min_gap = 9}).bursts.size(), 3);
    EXPECT_EQ(frames.detect({.min_gap = 11}).bursts.size(), 2);
    EXPECT_EQ(frames.detect({.min_gap = 1e300}).bursts.size(), 1);
}

TEST(Detection, GroupsThePacketsOfEachSensor) {
    Frames frames(6000, 64);
    for (std::size_t packet = 0; packet < 200; ++packet) {
        frames.add(30 * packet, 3, 10 + packet % 2, 5, 100);
        frames.add(30 * packet + 10, 6, 40, 4, 1000);
        frames.add(30 * packet + 22, 2, 32, 20, 100);  // at the same centre, but wider
    }
    std::vector<Emitter> emitters = frames.detect().emitters;
    ASSERT_EQ(emitters.size(), 3);
    std::ranges::sort(emitters, {}, &Emitter::duty_cycle);
    const std::array<std::array<double, 2>, 3> truths{{{2, 2000}, {3, 500}, {6, 4000}}};
    for (std::size_t index = 0; index < truths.size(); ++index) {
        EXPECT_EQ(emitters[index].count, 200);
        EXPECT_NEAR(emitters[index].duty_cycle, truths[index][0] / 30, 0.002);
        EXPECT_NEAR(emitters[index].power, decibels(truths[index][1]), 0.1);
    }
}

TEST(Detection, TakesAnyNumberOfBinsAndFrames) {
    for (const std::size_t bins : {2, 3, 17}) {
        Frames frames(400, bins);
        frames.add(300, 10, 1, 1, 1000);
        EXPECT_EQ(frames.detect().bursts.size(), 1) << bins;
    }
    Frames frame(1, 200'001);
    frame.add(0, 1, 150'000, 1, 1e4);
    const Detection found = frame.detect();
    ASSERT_EQ(found.bursts.size(), 1);
    EXPECT_NEAR(found.bursts[0].band.low, 150'000, 4);
    EXPECT_NEAR(found.bursts[0].power, 40, 0.05);

    EXPECT_TRUE(Frames(400, 16, 0).detect().bursts.empty());
    EXPECT_TRUE(BurstDetector(layout_of(16), {}).result().emitters.empty());
}

TEST(Detection, NoiseKeepsUnderTheStatedRateOfFalseAlarms) {
    const Frames frames(2000, 256);
    for (const double rate : {1e-2, 1e-3}) {
        const std::size_t alarms = frames.detect({0, rate}).bursts.size();
        EXPECT_GT(alarms, 0);
        EXPECT_LT(static_cast<double>(alarms), rate * 2000 * 256);
    }
    EXPECT_TRUE(frames.detect().bursts.empty());
}

TEST(Detection, RefusesWhatItCannotUse) {
    EXPECT_THROW(BurstDetector(Traces{}, {}), ArgumentError);
    EXPECT_THROW(BurstDetector(layout_of(8), {.min_gap = -1}), ArgumentError);
    EXPECT_THROW(BurstDetector(layout_of(8), {.min_gap = std::nan("")}), ArgumentError);
    EXPECT_THROW(BurstDetector(layout_of(8), {.false_alarm_rate = 0}), ArgumentError);
    EXPECT_THROW(BurstDetector(layout_of(8), {}).push(Frames(1, 9).block(0, 1)), ArgumentError);

    BurstDetector first{layout_of(8), {}};
    const BurstDetector second = std::move(first);
    // NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
    EXPECT_THROW(static_cast<void>(first.result()), StateError);
}

TEST(NoiseFloor, IsThatOfThePassbandWithFewFramesOrManyBins) {
    for (const std::size_t bins : {4096, 1 << 18}) {
        Traces traces = layout_of(bins);
        traces.frames = 1;
        const Frames frame(1, bins);
        for (std::size_t bin = 0; bin < bins; ++bin) {
            const double offset = static_cast<double>(bin) / static_cast<double>(bins) - 0.5;
            traces.mean.push_back(frame.power[bin] / (1 + std::pow(offset / 0.2, 16)));
        }
        EXPECT_NEAR(decibels(noise_floor(traces)), 0, 0.6) << bins;
    }
}

}  // namespace
}  // namespace twiddle::test::detection_test
