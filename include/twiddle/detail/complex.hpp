// The complex type and the constant roots of unity that host and device code share.
#pragma once

#include <numbers>

#ifdef __CUDACC__
#define TWIDDLE_INLINE __host__ __device__ __forceinline__
#else
#define TWIDDLE_INLINE inline __attribute__((always_inline))
#endif

// Arrays stay in registers only if every loop over them is unrolled.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define TWIDDLE_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define TWIDDLE_UNROLL
#else
#define TWIDDLE_UNROLL _Pragma("GCC unroll 32")
#endif

namespace twiddle::detail {

/// T is a number or a vector of numbers. The alignment lets a GPU move both parts at once.
template <class T>
struct alignas(2 * sizeof(T)) Complex {
    T re;
    T im;
};

/// cos(2 pi k / n) at compile time, exact where it is 0 or 1.
constexpr double cosine_of_turn(int k, int n) {
    k = (k % n + n) % n;
    if (2 * k > n) {
        k = n - k;
    }
    // The series is that of the sine of the angle's distance from a quarter turn.
    const long double angle = std::numbers::pi_v<long double> * (n - 4 * k) / (2 * n);
    long double term = angle;
    long double sum = 0;
    for (int power = 1; power < 30; power += 2) {
        sum += term;
        term *= -angle * angle / ((power + 1) * (power + 2));
    }
    return static_cast<double>(sum);
}

/// The parts of exp(-2 pi i K / N).
template <int K, int N>
inline constexpr double root_re = cosine_of_turn(K, N);
template <int K, int N>
inline constexpr double root_im = cosine_of_turn(4 * K + N, 4 * N);

}  // namespace twiddle::detail
