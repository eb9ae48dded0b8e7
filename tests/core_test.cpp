#include <atomic>
#include <numeric>
#include <thread>

#include "core/thread_pool.hpp"
#include "support/devices.hpp"
#include "twiddle/error.hpp"
#include "twiddle/fft.hpp"

namespace twiddle::test::core_test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

TWIDDLE_ON_EACH_DEVICE(Buffers);

TEST_P(Buffers, SlicesReadAndWriteTheirOwnRows) {
    std::vector<int> host(12);
    std::iota(host.begin(), host.end(), 0);
    const auto buffer = device.upload(std::span{host}, {4, 3});
    EXPECT_THAT(device.download(buffer.rows(1, 2)), ElementsAre(3, 4, 5, 6, 7, 8));
    device.upload(std::vector{-1, -2, -3}, buffer.row(3));
    EXPECT_THAT(device.download(buffer.reshape({12}).rows(8, 4)), ElementsAre(8, -1, -2, -3));
}

TEST_P(Buffers, StartAsZeros) {
    EXPECT_THAT(device.download(device.allocate<double>({5, 7})), Each(0.0));
}

TEST_P(Buffers, ASlicePastTheEndNamesBothShapes) {
    const auto buffer = device.allocate<float>({100, 8});
    EXPECT_THAT(error_from<ArgumentError>([&] { (void)buffer.rows(90, 20); }),
                AllOf(HasSubstr("[20 x 8]"), HasSubstr("[100 x 8]")));
    EXPECT_THROW((void)buffer.rows(1, SIZE_MAX), ArgumentError);
    EXPECT_THROW((void)buffer.row(100), ArgumentError);
    EXPECT_THROW((void)buffer.reshape({801}), ArgumentError);
}

TEST_P(Buffers, ACopyOfTheWrongSizeIsRefused) {
    std::vector<float> host(8);
    const auto buffer = device.allocate<float>({8, 8});
    EXPECT_THROW((void)device.upload(std::span{host}, {8, 8}), ArgumentError);
    EXPECT_THROW(device.upload(host, buffer), ArgumentError);
    EXPECT_THROW(device.download(buffer, std::span{host}), ArgumentError);
}

TEST_P(Buffers, AViewKeepsItsMemoryAlive) {
    const std::vector host{1, 2, 3, 4};
    const View<int> view = device.upload(std::span{host}).rows(2, 2);
    const auto other = device.allocate<int>({4});
    EXPECT_THAT(device.download(view), ElementsAre(3, 4));
}

TEST_P(Buffers, RunningOutOfMemoryLeavesTheDeviceUsable) {
    EXPECT_THAT(
        error_from<MemoryError>([&] { (void)device.allocate<char>({std::size_t{1} << 50}); }),
        HasSubstr("1 PiB"));
    EXPECT_THAT(device.download(device.allocate<int>({2})), ElementsAre(0, 0));
}

TEST_P(Buffers, ASizeThatOverflowsIsRefusedAtOnce) {
    constexpr std::size_t huge = std::size_t{1} << 32;
    EXPECT_THAT(error_from<ArgumentError>([] { Shape{huge, huge}; }), HasSubstr("overflows"));
    EXPECT_THAT(error_from<ArgumentError>([&] { (void)device.allocate<double>({huge, huge / 4}); }),
                HasSubstr("overflows"));
}

TEST_P(Buffers, OnePlansResultsAreReadyForTheNext) {
    using Complex = std::complex<float>;
    const std::vector<Complex> ones(512 * 1024, 1);
    const auto data = device.upload(std::span{ones}, {512, 1024});
    Fft<float> first{device, {.shape = {1024}, .norm = Norm::forward}};
    Fft<float> second{device, {.shape = {1024}, .norm = Norm::forward}};
    for (int round = 0; round < 5; ++round) {
        first.forward(data);
        second.inverse(data);
    }
    EXPECT_EQ(device.download(data), ones);
}

TEST_P(Buffers, AMovedFromPlanSaysSo) {
    Fft<float> plan{device, {.shape = {8}}};
    const Fft<float> taker = std::move(plan);
    // NOLINTNEXTLINE(bugprone-use-after-move): that is the case under test
    EXPECT_THAT(error_from<StateError>([&] { plan.reserve(1); }), HasSubstr("moved from"));
}

TEST_P(Buffers, TwoThreadsInOnePlanGetAnError) {
    Fft<float> plan{device, {.shape = {4096}, .norm = Norm::ortho}};
    std::atomic<bool> caught = false;
    const auto hammer = [&] {
        const auto data = device.allocate<std::complex<float>>({16, 4096});
        for (int round = 0; round < 100000 && !caught; ++round) {
            if (error_from<StateError>([&] { plan.forward(data); }).starts_with("two threads")) {
                caught = true;
            }
        }
    };
    std::thread other{hammer};
    hammer();
    other.join();
    EXPECT_TRUE(caught);
}

TEST_F(OnGpu, DataFromAnotherDeviceIsRefused) {
    const auto on_cpu = Device::cpu().allocate<std::complex<float>>({8});
    Fft<float> plan{device, {.shape = {8}}};
    EXPECT_THAT(error_from<ArgumentError>([&] { plan.forward(on_cpu); }),
                AllOf(HasSubstr("on cpu"), HasSubstr("on gpu:0")));
    std::vector<float> host(8);
    EXPECT_THAT(error_from<ArgumentError>([&] { (void)device.wrap(host.data(), {8}); }),
                HasSubstr("not device memory"));
}

TEST(Devices, AMissingOneSaysWhy) {
    EXPECT_THAT(
        error_from<DeviceError>([] { Device::parse("gpu:99"); }),
        testing::AnyOf(HasSubstr("no GPU is available: "), HasSubstr("there is no gpu:99")));
    EXPECT_THAT(error_from<ArgumentError>([] { Device::parse("tpu"); }), HasSubstr("'tpu'"));
}

TEST(Devices, AQuickJobStaysOnTheCpu) {
    EXPECT_EQ(Device::best().is_gpu(), list_devices().devices.size() > 1);
    EXPECT_GE(Device::count_gpus() + 1, list_devices().devices.size());
}

TEST(ThreadPool, TakesEachIndexOnceEvenWhenNested) {
    detail::ThreadPool pool{4};
    std::vector<int> visits(10000);
    pool.for_each(100, [&](std::size_t outer, unsigned /*worker*/) {
        pool.for_each(
            100, [&](std::size_t inner, unsigned /*worker*/) { ++visits[outer * 100 + inner]; });
    });
    EXPECT_THAT(visits, Each(1));
}

TEST(ThreadPool, PassesOnAnErrorAndGoesOnWorking) {
    detail::ThreadPool pool{4};
    const auto fail = [](std::size_t index, unsigned /*worker*/) {
        if (index == 50) {
            throw FileError("fifty");
        }
    };
    EXPECT_EQ(error_from<FileError>([&] { pool.for_each(100, fail); }), "fifty");
    std::atomic<std::size_t> sum = 0;
    pool.for_each(100, [&](std::size_t index, unsigned /*worker*/) { sum += index; });
    EXPECT_EQ(sum, 4950);
}

}  // namespace
}  // namespace twiddle::test::core_test
