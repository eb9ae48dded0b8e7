#pragma once

#include <cstddef>
#include <span>

#include "core/gpu/compiler.hpp"
#include "core/gpu/gpu_backend.hpp"

struct CUlib_st;

namespace twiddle::gpu {

/// A compiled program, loaded on a card. It is kept for the life of the process.
class Module {
public:
    /// A program is known by its source and kernel, so its headers must not vary with them fixed.
    /// Any thread may call it, and different programs compile at the same time.
    static const Module& load(const Program& program, const GpuBackend& card);

    /// The kernel, for the runtime's calls that launch one or ask about one.
    [[nodiscard]] const void* function() const { return function_; }

    /// Copies the start of an `extern "C" __device__` variable, and waits for no other work.
    void read_variable(const char* name, std::span<std::byte> into) const;

private:
    Module(const Binary& binary, int card);

    int card_;
    CUlib_st* library_ = nullptr;
    const void* function_ = nullptr;
};

}  // namespace twiddle::gpu
