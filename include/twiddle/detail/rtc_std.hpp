// The little of the standard library that kernels use. NVRTC has none, so it is given this file in
// place of each standard header.
#pragma once

#ifdef __CUDACC_RTC__

#define INFINITY __int_as_float(0x7F800000)
#define FLT_MAX 0x1.fffffep127F

namespace std {

using size_t = unsigned long;
using uintptr_t = unsigned long;
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
enum class byte : unsigned char {};

using ::copysign;
using ::fabs;
using ::memcpy;

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class A>
inline constexpr bool is_same_v<A, A> = true;

template <class T>
inline constexpr bool is_floating_point_v = is_same_v<T, float> || is_same_v<T, double>;
template <class T>
inline constexpr bool is_integral_v = !is_floating_point_v<T>;
template <class T>
inline constexpr bool is_unsigned_v = T(-1) > T(0);

template <bool Condition, class A, class B>
struct conditional {
    using type = A;
};
template <class A, class B>
struct conditional<false, A, B> {
    using type = B;
};
template <bool Condition, class A, class B>
using conditional_t = typename conditional<Condition, A, B>::type;

namespace numbers {
template <class T>
inline constexpr T pi_v = T(3.141592653589793);
}

}  // namespace std

#endif
