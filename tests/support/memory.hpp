#pragma once

#include <unistd.h>

#include <fstream>

namespace twiddle::test {

/// A sanitizer holds on to freed memory, so under one the process's size means little.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

inline double resident_mebibytes() {
    double size = 0;
    double pages = 0;
    std::ifstream{"/proc/self/statm"} >> size >> pages;
    return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / 0x1p20;
}

}  // namespace twiddle::test
