#pragma once

#include <span>

#include "core/gpu/compiler.hpp"

namespace twiddle::gpu {

/// The text of every header that a kernel may include at run time. The build makes its definition,
/// with cmake/embed_headers.cmake.
std::span<const SourceFile> kernel_headers();

}  // namespace twiddle::gpu
