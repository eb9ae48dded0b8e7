#pragma once

// For plain loops, which the compiler vectorises. A sanitizer starts too late for their dispatch.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && \
    !defined(__SANITIZE_ADDRESS__)
#if __GNUC__ >= 12
#define TWIDDLE_ALSO_FOR_AVX2 __attribute__((target_clones("arch=x86-64-v3", "default"), flatten))
#else  // GCC 11 can dispatch on one feature only, so its clones have no FMA.
#define TWIDDLE_ALSO_FOR_AVX2 __attribute__((target_clones("avx2", "default"), flatten))
#endif
#else
#define TWIDDLE_ALSO_FOR_AVX2
#endif
