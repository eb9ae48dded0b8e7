#pragma once

#include <filesystem>
#include <span>

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::jobs {

/// Throws ArgumentError if the output is one of the files that a job reads.
inline void protect_inputs(const std::filesystem::path& output,
                           std::span<const std::filesystem::path> inputs) {
    for (const std::filesystem::path& input : inputs) {
        std::error_code ignored;
        if (std::filesystem::equivalent(output, input, ignored)) {
            throw ArgumentError("the output " + detail::quote(output.string()) +
                                " would replace an input; give it another name");
        }
    }
}

}  // namespace twiddle::jobs
