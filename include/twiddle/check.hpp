#pragma once

#include <string>
#include <vector>

#include "twiddle/device.hpp"

namespace twiddle {

struct CheckResult {
    std::string name;
    double error = 0;  ///< against a closed form, relative to the answer
    double limit = 0;
    std::string failure;  ///< why it could not run, if it could not

    [[nodiscard]] bool passed() const { return failure.empty() && error <= limit; }
};

/// Runs each pipeline on inputs with known answers. It takes a few seconds.
std::vector<CheckResult> self_check(const Device& device);

}  // namespace twiddle
