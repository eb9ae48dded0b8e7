#pragma once

#include <cufft.h>

#include <string_view>

namespace twiddle::gpu {

/// The calls that Twiddle makes to cuFFT. The library is loaded at first need, so that a program
/// starts quickly, and starts at all on a machine without it.
struct Cufft {
    /// Throws DeviceError if the library is missing.
    static const Cufft& get();
    /// Throws MemoryError or DeviceError for a failure. `action` completes "cuFFT failed to ...".
    static void check(cufftResult status, std::string_view action);

    decltype(&cufftCreate) create;
    decltype(&cufftDestroy) destroy;
    decltype(&cufftSetAutoAllocation) set_auto_allocation;
    decltype(&cufftMakePlanMany64) make_plan;
    decltype(&cufftSetStream) set_stream;
    decltype(&cufftSetWorkArea) set_work_area;
    /// For any type of transform, with the types that the plan was made for.
    cufftResult (*execute)(cufftHandle plan, void* in, void* out, int direction);
};

}  // namespace twiddle::gpu
