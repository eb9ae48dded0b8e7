// A user's device functor without its type, so that code which nvcc does not compile can hold it.
#pragma once

#include <functional>
#include <vector>

#include "twiddle/device.hpp"

namespace twiddle::detail {

/// Frames in device memory, as pairs of floats. A real value has an imaginary part of zero.
struct DeviceFrames {
    void* values;
    unsigned count;
    int pitch;
    int length;
};

struct DeviceMap {
    /// Queues the functor on each value, in place, and returns a cudaError_t.
    std::function<int(const DeviceFrames& frames, CudaStream stream)> launch;
    bool takes_real;
    bool has_real_output;
    std::vector<Region> tables;  ///< that the functor reads
};

}  // namespace twiddle::detail
