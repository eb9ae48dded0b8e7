#include "core/gpu/module.hpp"

#include <cuda.h>

#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "core/gpu/cuda.hpp"
#include "core/gpu/shared_library.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::gpu {
namespace {

using detail::concat;

/// The calls that Twiddle makes to the driver, which the runtime of CUDA 12.0 does not offer.
struct Driver {
    Driver() {
        const SharedLibrary library{"libcuda.so.1"};
        library.find("cuGetErrorString", describe);
        library.find("cuLibraryLoadData", load);
        library.find("cuLibraryUnload", unload);
        library.find("cuLibraryGetKernel", find_kernel);
        library.find("cuLibraryGetGlobal", find_variable);
        library.find("cuKernelGetFunction", place_kernel);
    }

    static const Driver& get() {
        static const Driver calls;
        return calls;
    }

    void check(CUresult status, std::string_view action) const {
        if (status == CUDA_ERROR_OUT_OF_MEMORY) {
            gpu::check(cudaErrorMemoryAllocation, action);
        }
        if (status != CUDA_SUCCESS) {
            const char* cause = nullptr;
            describe(status, &cause);
            throw DeviceError(concat("CUDA failed to ", action, ": ",
                                     cause != nullptr ? cause : "unknown error",
                                     "; set TWIDDLE_NVRTC=off to do without compiled kernels"));
        }
    }

    decltype(&cuGetErrorString) describe;
    decltype(&cuLibraryLoadData) load;
    decltype(&cuLibraryUnload) unload;
    decltype(&cuLibraryGetKernel) find_kernel;
    decltype(&cuLibraryGetGlobal) find_variable;
    decltype(&cuKernelGetFunction) place_kernel;
};

/// A scope for the driver's calls. They need a context, which a new thread lacks until it sets its
/// card, even if that is the default one.
class CurrentContext {
public:
    explicit CurrentContext(int card) : current_(card) {
        check(cudaSetDevice(card), "start the card");
    }

private:
    CurrentDevice current_;
    RelaxedCapture relaxed_;
};

int architecture_of(int card) {
    int major = 0;
    int minor = 0;
    constexpr const char* action = "read the card's properties";
    check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, card), action);
    check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, card), action);
    return 10 * major + minor;
}

/// One program on one card. It stays empty after a failure, for another try.
struct CacheEntry {
    std::mutex mutex;
    std::unique_ptr<const Module> loaded;
};

CacheEntry& entry_for(const Program& program, int card) {
    // Never destroyed, like the cards.
    static auto& entries = *new std::map<std::tuple<int, std::string, std::string>, CacheEntry>;
    static std::mutex mutex;
    const std::scoped_lock lock{mutex};
    return entries[{card, program.kernel, program.source}];
}

}  // namespace

const Module& Module::load(const Program& program, const GpuBackend& card) {
    CacheEntry& entry = entry_for(program, card.index());
    const std::scoped_lock lock{entry.mutex};
    if (!entry.loaded) {
        const Binary binary = compile(program, architecture_of(card.index()));
        entry.loaded = std::make_unique<Module>(Module{binary, card.index()});
    }
    return *entry.loaded;
}

Module::Module(const Binary& binary, int card) : card_(card) {
    constexpr const char* action = "load a compiled kernel";
    const Driver& driver = Driver::get();
    const CurrentContext context{card_};
    driver.check(
        driver.load(&library_, binary.image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        action);
    CUkernel kernel = nullptr;
    CUresult status = driver.find_kernel(&kernel, library_, binary.kernel.c_str());
    if (status == CUDA_SUCCESS) {
        // The driver would otherwise put off loading the code until its first launch.
        CUfunction placed = nullptr;
        status = driver.place_kernel(&placed, kernel);
    }
    if (status != CUDA_SUCCESS) {
        driver.unload(library_);
    }
    driver.check(status, action);
    function_ = kernel;
}

void Module::read_variable(const char* name, std::span<std::byte> into) const {
    const std::string action = concat("read the variable ", name);
    const Driver& driver = Driver::get();
    const CurrentContext context{card_};
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    driver.check(driver.find_variable(&address, &bytes, library_, name), action);
    if (into.size() > bytes) {
        throw ArgumentError(
            concat("cannot read ", into.size(), " bytes of ", name, ", which has ", bytes));
    }
    const Stream stream = make_stream();
    check(cudaMemcpyAsync(into.data(), reinterpret_cast<const void*>(address), into.size(),
                          cudaMemcpyDeviceToHost, stream.get()),
          action);
    check(cudaStreamSynchronize(stream.get()), action);
}

}  // namespace twiddle::gpu
