#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <functional>
#include <string>

#include "twiddle/device.hpp"

namespace twiddle::test {

/// Without a card its tests are skipped or, under TWIDDLE_REQUIRE_GPU=1, fail.
class DeviceTest : public testing::Test {
protected:
    void open(const std::string& name);

    Device device = Device::cpu(3);
};

class OnGpu : public DeviceTest {
protected:
    void SetUp() override { open("gpu"); }
};

/// Runs each test on the CPU and on the first GPU.
class OnEachDevice : public DeviceTest, public testing::WithParamInterface<std::string> {
protected:
    void SetUp() override { open(GetParam()); }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type's name
#define TWIDDLE_ON_EACH_DEVICE(Suite)                                \
    using Suite = OnEachDevice;                                      \
    INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("cpu", "gpu"), \
                             [](const auto& instance) { return instance.param; })
// NOLINTEND(bugprone-macro-parentheses)

/// The message of the error of this type that `action` throws, or a note that it threw none.
template <class ErrorType>
std::string error_from(const std::function<void()>& action) {
    try {
        action();
    } catch (const ErrorType& error) {
        return error.what();
    }
    return "(nothing was thrown)";
}

/// Makes the card act as the oldest that is supported, for a scope.
class AsOldestCard {
public:
    AsOldestCard() { setenv("TWIDDLE_GPU_BASELINE", "1", 1); }
    AsOldestCard(const AsOldestCard&) = delete;
    AsOldestCard& operator=(const AsOldestCard&) = delete;
    ~AsOldestCard() {
        if (!was_set_) {
            unsetenv("TWIDDLE_GPU_BASELINE");
        }
    }

private:
    bool was_set_ = std::getenv("TWIDDLE_GPU_BASELINE") != nullptr;
};

/// Whether the card is a Hopper that acts as one. Others have less shared memory or no clusters, so
/// they give the same answers by other means.
inline bool is_hopper(const Device& device) {
    return device.info().architecture == "sm_90" && std::getenv("TWIDDLE_GPU_BASELINE") == nullptr;
}

/// Runs `action` once for each vector instruction set that this CPU has.
void with_each_instruction_set(const std::function<void()>& action);

}  // namespace twiddle::test
