#pragma once

#include <cstdint>

#include "twiddle/detail/complex.hpp"

namespace twiddle::render {

/// Sets a flag that many threads of either device may set at once.
TWIDDLE_INLINE void raise_flag(std::uint32_t& flag) {
#ifdef __CUDA_ARCH__
    if (__ldg(&flag) == 0) {
        flag = 1;
    }
#else
    if (__atomic_load_n(&flag, __ATOMIC_RELAXED) == 0) {
        __atomic_store_n(&flag, 1, __ATOMIC_RELAXED);
    }
#endif
}

}  // namespace twiddle::render
