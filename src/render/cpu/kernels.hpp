// One splat at a time. Each adds to the patch of its key and, but for zeros, to nothing else.
#pragma once

#include "render/splat.hpp"

// For plain loops, which the compiler vectorises. A sanitizer starts too late for their dispatch.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && \
    !defined(__SANITIZE_ADDRESS__)
#define TWIDDLE_ALSO_FOR_AVX2 __attribute__((target_clones("arch=x86-64-v3", "default"), flatten))
#else
#define TWIDDLE_ALSO_FOR_AVX2
#endif

namespace twiddle::render {

void spread_splat(Key key, const Splat& splat, const Grids& grids);
void deposit_splat(Key key, const Splat& splat, const MassTable& table, const Canvas& canvas);

}  // namespace twiddle::render
