#include "support/devices.hpp"

#include <hwy/targets.h>

#include "twiddle/error.hpp"

namespace twiddle::test {

void DeviceTest::open(const std::string& name) {
    if (name == "cpu") {
        return;
    }
    try {
        device = Device::parse(name);
    } catch (const DeviceError& error) {
        GTEST_SKIP() << error.what();
    }
}

void with_each_instruction_set(const std::function<void()>& action) {
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
        SCOPED_TRACE(hwy::TargetName(target));
        hwy::SetSupportedTargetsForTest(target);
        action();
    }
    hwy::SetSupportedTargetsForTest(0);
}

}  // namespace twiddle::test
