// What is generated of a kernel that is compiled at run time: the name of its list, and no more.
#pragma once

#include <optional>
#include <string>

#include "fft/split_plan.hpp"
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

/// The same for a kernel whose frames are too long for a block.
struct LongSource {
    /// It gives nothing unless the list has one such transform, and its other stages take each
    /// value by itself. Its first step may also be a Detrend.
    static std::optional<LongSource> of(const List& list);

    detail::SplitPlan split;
    std::size_t transform;  ///< its place among the steps
    std::string arguments;  ///< of the kernel's template, after the split
};

}  // namespace twiddle::pipeline
