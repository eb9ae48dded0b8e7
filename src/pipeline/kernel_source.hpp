// What is generated of a kernel that is compiled at run time: the name of its list, and no more.
#pragma once

#include <string>

#include "pipeline/list.hpp"

namespace twiddle::pipeline {

/// The variable in which such a program has its kernel's `stages::KernelTraits`.
inline constexpr const char* traits_variable = "twiddle_kernel_traits";

struct KernelSource {
    /// `header` has the fused forms of the product's own stages, if it has any.
    explicit KernelSource(const List& list, const char* header = nullptr);

    std::string problem;  ///< why the list cannot be one kernel, as a clause; then there is no more
    std::string text;
    std::string kernel;  ///< its C++ name
};

}  // namespace twiddle::pipeline
