#include "twiddle/cuda_libraries.hpp"

#include <algorithm>
#include <mutex>

#include "core/cuda_libraries.hpp"

namespace twiddle {
namespace {

struct Folders {
    std::mutex mutex;
    std::vector<std::filesystem::path> paths;
};

Folders& folders() {
    static auto& all = *new Folders;
    return all;
}

}  // namespace

void add_cuda_library_folder(const std::filesystem::path& folder) {
    std::error_code error;
    const std::filesystem::path path = std::filesystem::absolute(folder, error);
    const std::scoped_lock lock{folders().mutex};
    if (!error && std::ranges::count(folders().paths, path) == 0) {
        folders().paths.push_back(path);
    }
}

std::vector<std::filesystem::path> detail::added_cuda_library_folders() {
    const std::scoped_lock lock{folders().mutex};
    return folders().paths;
}

}  // namespace twiddle
