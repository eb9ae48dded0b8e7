#include "core/gpu/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <vector>

#include "core/cuda_libraries.hpp"
#include "core/sizes.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::gpu {
namespace {

namespace fs = std::filesystem;
using detail::concat;

/// The program's run path, LD_LIBRARY_PATH and the system's folders, in the loader's order.
std::vector<fs::path> loader_folders() {
    void* const program = dlopen(nullptr, RTLD_LAZY);
    Dl_serinfo sizes{};
    if (program == nullptr || dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) {
        return {};
    }
    // The list and its strings run on past the end of the struct.
    std::vector<Dl_serinfo> list(1 + detail::divide_up(sizes.dls_size, sizeof sizes), sizes);
    std::vector<fs::path> folders;
    if (dlinfo(program, RTLD_DI_SERINFO, list.data()) == 0) {
        const Dl_serpath* const paths = list.front().dls_serpath;
        for (unsigned index = 0; index < sizes.dls_cnt; ++index) {
            folders.emplace_back(paths[index].dls_name);
        }
    }
    return folders;
}

std::optional<fs::path> ask_loader(const std::string& name, int flags) {
    void* const handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL | flags);
    const link_map* map = nullptr;
    if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) {
        return std::nullopt;
    }
    return map->l_name;
}

}  // namespace

std::optional<fs::path> SharedLibrary::locate(const std::string& name) {
    if (auto loaded = ask_loader(name, RTLD_NOLOAD)) {
        return loaded;
    }
    for (const std::vector<fs::path>& folders : {loader_folders(),
                                                 {fs::path{TWIDDLE_CUDA_LIBRARY_DIR}},
                                                 detail::added_cuda_library_folders()}) {
        for (const fs::path& folder : folders) {
            std::error_code ignored;
            if (fs::is_regular_file(folder / name, ignored)) {
                return fs::absolute(folder / name, ignored);
            }
        }
    }
    return ask_loader(name, 0);
}

SharedLibrary::SharedLibrary(const fs::path& file)
    : file_(file), handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) {
        throw DeviceError(concat("cannot load ", file_, " (", dlerror(), "); reinstall it"));
    }
}

void* SharedLibrary::address_of(const char* name) const {
    void* const address = dlsym(handle_, name);
    if (address == nullptr) {
        throw DeviceError(concat(file_, " has no ", name, "; install a newer version"));
    }
    return address;
}

}  // namespace twiddle::gpu
