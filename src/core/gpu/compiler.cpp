#include "core/gpu/compiler.hpp"

#include <cuda_runtime_api.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <mutex>
#include <sstream>
#include <type_traits>
#include <vector>

#include "core/disk_cache.hpp"
#include "core/gpu/shared_library.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::gpu {
namespace {

namespace fs = std::filesystem;
using detail::concat;

constexpr int runtime_major = CUDART_VERSION / 1000;
constexpr int oldest_major = 12;
/// Older runtimes do not promise to launch a kernel that the driver has loaded.
constexpr int oldest_runtime = 12080;

constexpr std::array common_options{"-std=c++20", "-default-device"};

struct Installation {
    fs::path file;
    /// It tells builds apart, as NVRTC's version does not, and is known without loading it.
    std::string identity;
};

/// The first NVRTC that is found serves the whole process. A driver that suits this build also runs
/// what an older NVRTC makes.
const Installation* find_nvrtc() {
    static std::mutex mutex;
    static const Installation* found = nullptr;
    const std::scoped_lock lock{mutex};
    for (int major = runtime_major; found == nullptr && major >= oldest_major; --major) {
        if (const auto file = SharedLibrary::locate(concat("libnvrtc.so.", major))) {
            std::error_code ignored;
            found = new Installation{
                *file, concat(fs::canonical(*file, ignored), ' ', fs::file_size(*file, ignored),
                              ' ', fs::last_write_time(*file, ignored).time_since_epoch().count())};
        }
    }
    return found;
}

void check(nvrtcResult status) {
    if (status != NVRTC_SUCCESS) {
        throw DeviceError(concat("NVRTC failed with status ", static_cast<int>(status),
                                 "; set TWIDDLE_NVRTC=off to do without it"));
    }
}

/// The calls that Twiddle makes to NVRTC.
struct Nvrtc {
    explicit Nvrtc(const fs::path& file) {
        const SharedLibrary library{file};
        library.find("nvrtcVersion", version);
        library.find("nvrtcGetNumSupportedArchs", count_architectures);
        library.find("nvrtcGetSupportedArchs", list_architectures);
        library.find("nvrtcCreateProgram", create);
        library.find("nvrtcDestroyProgram", destroy);
        library.find("nvrtcAddNameExpression", add_name);
        library.find("nvrtcCompileProgram", compile);
        library.find("nvrtcGetLoweredName", lowered_name);
        library.find("nvrtcGetProgramLogSize", log.size);
        library.find("nvrtcGetProgramLog", log.copy);
        library.find("nvrtcGetCUBINSize", cubin.size);
        library.find("nvrtcGetCUBIN", cubin.copy);
        library.find("nvrtcGetPTXSize", ptx.size);
        library.find("nvrtcGetPTX", ptx.copy);

        // NVRTC asks the loader for this by name, which finds it off its path only once it is open.
        int major = 0;
        int minor = 0;
        check(version(&major, &minor));
        const fs::path builtins =
            file.parent_path() / concat("libnvrtc-builtins.so.", major, '.', minor);
        if (std::error_code ignored; fs::exists(builtins, ignored)) {
            const SharedLibrary kept_open{builtins};
        }
    }

    struct Output {
        [[nodiscard]] std::string of(nvrtcProgram program) const {
            std::size_t bytes = 0;
            check(size(program, &bytes));
            std::string text(bytes, '\0');
            check(copy(program, text.data()));
            return text;
        }

        decltype(&nvrtcGetPTXSize) size;
        decltype(&nvrtcGetPTX) copy;
    };

    decltype(&nvrtcVersion) version;
    decltype(&nvrtcGetNumSupportedArchs) count_architectures;
    decltype(&nvrtcGetSupportedArchs) list_architectures;
    decltype(&nvrtcCreateProgram) create;
    decltype(&nvrtcDestroyProgram) destroy;
    decltype(&nvrtcAddNameExpression) add_name;
    decltype(&nvrtcCompileProgram) compile;
    decltype(&nvrtcGetLoweredName) lowered_name;
    Output log;
    Output cubin;
    Output ptx;
};

/// The newest architecture that NVRTC knows and whose PTX runs on `architecture`.
int nearest_architecture(const Nvrtc& nvrtc, int architecture) {
    int count = 0;
    check(nvrtc.count_architectures(&count));
    std::vector<int> known(static_cast<std::size_t>(count));
    check(nvrtc.list_architectures(known.data()));
    int nearest = 0;
    for (const int candidate : known) {
        nearest = candidate <= architecture ? std::max(nearest, candidate) : nearest;
    }
    if (nearest == 0) {
        throw DeviceError(concat("this NVRTC cannot compile for sm_", architecture,
                                 "; set TWIDDLE_NVRTC=off to do without it"));
    }
    return nearest;
}

/// The first errors of a log on one line, or its first line if none is marked as an error.
std::string first_errors(const std::string& log) {
    constexpr int most = 3;
    std::istringstream lines{log.substr(0, log.find('\0'))};
    std::string errors;
    int count = 0;
    for (std::string line; count < most && std::getline(lines, line);) {
        if (line.find("error") != std::string::npos && line.find(": ") != std::string::npos) {
            errors += concat(count++ == 0 ? "" : " | ", line);
        }
    }
    return count > 0 ? errors : log.substr(0, std::min(log.find('\n'), log.find('\0')));
}

Binary run_compiler(const Nvrtc& nvrtc, const Program& program, int architecture) {
    const int target = nearest_architecture(nvrtc, architecture);
    const bool is_known = target == architecture;
    const std::string target_option = concat("-arch=", is_known ? "sm_" : "compute_", target);
    std::vector<const char*> options{common_options.begin(), common_options.end()};
    options.push_back(target_option.c_str());

    std::vector<std::string> terminated;
    terminated.reserve(program.headers.size());
    std::vector<const char*> texts;
    std::vector<const char*> names;
    for (const SourceFile& header : program.headers) {
        texts.push_back(terminated.emplace_back(header.text).c_str());
        names.push_back(header.name);
    }
    nvrtcProgram handle = nullptr;
    check(nvrtc.create(&handle, program.source.c_str(), "twiddle.cu",
                       static_cast<int>(names.size()), texts.data(), names.data()));
    const auto destroy = [&](nvrtcProgram done) { nvrtc.destroy(&done); };
    const std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, decltype(destroy)> owner{handle,
                                                                                        destroy};
    check(nvrtc.add_name(handle, program.kernel.c_str()));
    const nvrtcResult status =
        nvrtc.compile(handle, static_cast<int>(options.size()), options.data());
    if (status != NVRTC_SUCCESS) {
        throw DeviceError(concat("NVRTC failed to compile a kernel (",
                                 first_errors(nvrtc.log.of(handle)),
                                 "); set TWIDDLE_NVRTC=off to do without it"));
    }
    const char* lowered = nullptr;
    check(nvrtc.lowered_name(handle, program.kernel.c_str(), &lowered));
    return {lowered, (is_known ? nvrtc.cubin : nvrtc.ptx).of(handle)};
}

/// All that affects the code. Each part follows its length, so no two programs have the same key.
std::string cache_key(const Installation& compiler, const Program& program, int architecture) {
    std::string key;
    const auto add = [&](std::string_view part) {
        key.append(std::to_string(part.size())).append(":").append(part);
    };
    add(compiler.identity);
    for (const char* const option : common_options) {
        add(option);
    }
    add(std::to_string(architecture));
    add(program.kernel);
    add(program.source);
    for (const SourceFile& header : program.headers) {
        add(header.name);
        add(header.text);
    }
    return key;
}

}  // namespace

std::optional<std::string> compiler_problem() {
    const char* const setting = std::getenv("TWIDDLE_NVRTC");
    if (setting != nullptr && detail::lower_case(setting) == "off") {
        return "TWIDDLE_NVRTC=off forbids compiling kernels; unset it";
    }
    if (CUDART_VERSION < oldest_runtime) {
        return "this build's CUDA is too old to run compiled kernels; build with 12.8 or later";
    }
    if (find_nvrtc() == nullptr) {
        return concat("libnvrtc.so.", runtime_major,
                      " was not found; install NVRTC or add its folder to LD_LIBRARY_PATH");
    }
    return std::nullopt;
}

Binary compile(const Program& program, int architecture) {
    if (const auto problem = compiler_problem()) {
        throw DeviceError(*problem);
    }
    const Installation& compiler = *find_nvrtc();
    const std::string key = cache_key(compiler, program, architecture);
    const detail::DiskCache cache;
    if (const auto stored = cache.find(key)) {
        const std::size_t end_of_name = stored->find('\n');
        return {stored->substr(0, end_of_name), stored->substr(end_of_name + 1)};
    }
    static const Nvrtc nvrtc{compiler.file};
    Binary binary = run_compiler(nvrtc, program, architecture);
    cache.store(key, concat(binary.kernel, '\n', binary.image));
    return binary;
}

}  // namespace twiddle::gpu
