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

#ifdef __CUDACC_RTC__
using Widest = double;
#else
using Widest = long double;
#endif

/// cos(2 pi k / n) at compile time, exact where it is 0 or 1.
constexpr double cosine_of_turn(int k, int n) {
    k = (k % n + n) % n;
    if (2 * k > n) {
        k = n - k;
    }
    // The series is that of the sine of the angle's distance from a quarter turn.
    const Widest angle = std::numbers::pi_v<Widest> * (n - 4 * k) / (2 * n);
    Widest term = angle;
    Widest sum = 0;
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

/// exp(-2 pi i k Step / N) for each k under Count. In an unrolled loop they become constants.
template <int Count, int Step, int N>
struct RootTable {
    constexpr RootTable() {
        for (int k = 0; k < Count; ++k) {
            const int turn = k * Step % N;
            roots[k] = {static_cast<float>(cosine_of_turn(turn, N)),
                        static_cast<float>(cosine_of_turn(4 * turn + N, 4 * N))};
        }
    }

    Complex<float> roots[Count]{};
};

template <int Count, int Step, int N>
inline constexpr RootTable<Count, Step, N> root_table{};

TWIDDLE_INLINE constexpr int smallest_prime_of(int n) {
    int prime = 2;
    while (prime < n && n % prime != 0) {
        ++prime;
    }
    return prime;
}

/// The highest power of its smallest prime that divides n.
TWIDDLE_INLINE constexpr int first_prime_power_of(int n) {
    const int prime = smallest_prime_of(n);
    int power = 1;
    while (n / power % prime == 0) {
        power *= prime;
    }
    return power;
}

}  // namespace twiddle::detail
