// Compiles kernels at run time, with NVRTC.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace twiddle::gpu {

/// A header in memory, by the name in its #include.
struct SourceFile {
    const char* name;
    std::string_view text;
};

struct Program {
    std::string source;
    std::span<const SourceFile> headers;
    std::string kernel;  ///< a C++ expression that names it, such as "scale<float>"
};

struct Binary {
    std::string kernel;  ///< the lowered name
    std::string image;   ///< a cubin, or PTX if this NVRTC does not know the card
};

/// Why kernels cannot be compiled here, as a clause with the remedy, or nothing if they can.
std::optional<std::string> compiler_problem();

/// `architecture` is such as 90. It needs no card, and uses the disk cache.
/// Throws DeviceError with the compiler's first errors.
Binary compile(const Program& program, int architecture);

}  // namespace twiddle::gpu
