#pragma once

#include <filesystem>
#include <vector>

namespace twiddle::detail {

/// What add_cuda_library_folder was given, in order.
std::vector<std::filesystem::path> added_cuda_library_folders();

}  // namespace twiddle::detail
