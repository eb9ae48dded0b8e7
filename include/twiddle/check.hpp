#pragma once

/// @file
/// A self-test that shows whether a device computes correct results.

#include <string>
#include <vector>

#include "twiddle/device.hpp"

namespace twiddle {

/// The outcome of one test of `self_check`.
struct CheckResult {
    std::string name;
    double error = 0;     ///< The error relative to the answer, which is known in closed form.
    double limit = 0;     ///< The largest error that passes.
    std::string failure;  ///< Why the test could not run, or empty if it ran.

    [[nodiscard]] bool passed() const { return failure.empty() && error <= limit; }
};

/// Runs each pipeline on inputs with known answers, and returns a result for each test. It takes a
/// few seconds.
std::vector<CheckResult> self_check(const Device& device);

}  // namespace twiddle
