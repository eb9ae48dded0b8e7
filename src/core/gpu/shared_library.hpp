// NVIDIA's libraries are opened at first need, so that a program starts quickly, and without them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace twiddle::gpu {

/// An open library. It is never closed.
class SharedLibrary {
public:
    /// The file of a library such as "libcufft.so.12". A copy that the process has loaded comes
    /// first. Next come the loader's path, the toolkit's folder and the folders that were added,
    /// where it is found without being loaded, and last the loader's cache.
    static std::optional<std::filesystem::path> locate(const std::string& name);

    /// Throws DeviceError if the file cannot be loaded.
    explicit SharedLibrary(const std::filesystem::path& file);

    /// Throws DeviceError if the library has no such function.
    template <class Function>
    void find(const char* name, Function& function) const {
        function = reinterpret_cast<Function>(address_of(name));
    }

private:
    [[nodiscard]] void* address_of(const char* name) const;

    std::string file_;
    void* handle_;
};

}  // namespace twiddle::gpu
