#include "fft/gpu/cufft_library.hpp"

#include <cuda_runtime_api.h>

#include <string>

#include <atomic>
#include <cstdlib>

#include "core/gpu/shared_library.hpp"
#include "core/text.hpp"
#include "twiddle/cuda_libraries.hpp"
#include "twiddle/error.hpp"

namespace twiddle::gpu {
namespace {

using detail::concat;

std::string cufft_name() {
    return concat("libcufft.so.", CUFFT_VER_MAJOR);
}

bool is_cufft_forbidden() {
    const char* const setting = std::getenv("TWIDDLE_CUFFT");
    return setting != nullptr && std::string_view{setting} == "off";
}

Cufft load() {
    const auto file = SharedLibrary::locate(cufft_name());
    if (!file) {
        throw DeviceError(concat("this transform needs ", cufft_name(),
                                 ", which was not found; install cuFFT, add its folder to "
                                 "LD_LIBRARY_PATH or use the CPU"));
    }
    const SharedLibrary library{*file};
    Cufft calls{};
    library.find("cufftCreate", calls.create);
    library.find("cufftDestroy", calls.destroy);
    library.find("cufftSetAutoAllocation", calls.set_auto_allocation);
    library.find("cufftMakePlanMany64", calls.make_plan);
    library.find("cufftSetStream", calls.set_stream);
    library.find("cufftSetWorkArea", calls.set_work_area);
    library.find("cufftXtExec", calls.execute);
    return calls;
}

}  // namespace

const Cufft& Cufft::get() {
    if (is_cufft_forbidden()) {
        throw DeviceError("this transform needs cuFFT, and TWIDDLE_CUFFT is off; use the CPU");
    }
    static const Cufft calls = load();
    return calls;
}

void Cufft::check(cufftResult status, std::string_view action) {
    if (status == CUFFT_SUCCESS) {
        return;
    }
    const std::string failure = concat("cuFFT failed to ", action, ": ");
    // With no room for its kernels it reports an internal error.
    constexpr std::size_t room_for_kernels = std::size_t{256} << 20;
    std::size_t free = 0;
    std::size_t total = 0;
    const bool is_full = status == CUFFT_INTERNAL_ERROR &&
                         cudaMemGetInfo(&free, &total) == cudaSuccess && free < room_for_kernels;
    switch (is_full ? CUFFT_ALLOC_FAILED : status) {
        case CUFFT_ALLOC_FAILED:
            throw MemoryError(failure + "out of memory; free some GPU memory or use the CPU");
        case CUFFT_INVALID_SIZE:
        case CUFFT_NOT_SUPPORTED:
            throw DeviceError(failure + "it does not take this size; use the CPU");
        default: throw DeviceError(concat(failure, "status ", static_cast<int>(status)));
    }
}

}  // namespace twiddle::gpu

bool twiddle::has_cufft() {
    // A search takes some time, and a library that has been found stays.
    static std::atomic<bool> is_found = false;
    is_found = is_found || gpu::SharedLibrary::locate(gpu::cufft_name());
    return is_found && !gpu::is_cufft_forbidden();
}
