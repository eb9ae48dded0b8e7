// What the CPU and a GPU have in common. Everything above this layer is written once for both.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/queue.hpp"
#include "twiddle/device.hpp"

namespace twiddle::detail {

/// Owned, uninitialised memory of any kind. Work that uses it must end before it is dropped.
using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

template <class T>
T* as(const Memory& memory) {
    return reinterpret_cast<T*>(memory.get());
}

/// Every Memory starts on a boundary of this many bytes: a cache line, and the widest vector.
inline constexpr std::size_t memory_alignment = 64;

class Backend {
public:
    explicit Backend(DeviceInfo info) : info_(std::move(info)) {}
    virtual ~Backend() = default;

    [[nodiscard]] const DeviceInfo& info() const { return info_; }
    [[nodiscard]] virtual bool is_gpu() const = 0;

    /// Memory on the device. Throws MemoryError.
    virtual Memory allocate(std::size_t bytes) = 0;
    /// Host memory that the device can also address, and copies at full speed.
    virtual Memory allocate_pinned(std::size_t bytes) = 0;
    /// Memory on the device with a copy of these bytes, which is there when the call returns.
    virtual Memory upload(std::span<const std::byte> bytes);
    /// Throws ArgumentError unless the range is memory of this device.
    virtual void check_ownership(const void* address, std::size_t bytes) = 0;

    /// A queue on the user's stream or, given none, on a new one.
    virtual std::shared_ptr<Queue> make_queue(CudaStream stream) = 0;
    /// The stream that CUDA means by 0, under a name that `make_queue` takes for it.
    [[nodiscard]] virtual CudaStream default_stream() const { return nullptr; }

private:
    DeviceInfo info_;
};

inline Memory Backend::upload(std::span<const std::byte> bytes) {
    Memory memory = allocate(bytes.size());
    const auto queue = make_queue(nullptr);
    queue->copy(memory.get(), bytes.data(), bytes.size());
    queue->wait();
    return memory;
}

template <class T>
Memory upload_table(Backend& backend, const std::vector<T>& table) {
    return backend.upload(std::as_bytes(std::span{table}));
}

// A build has these from core/gpu or, without CUDA, from no_cuda.cpp.

/// Whether there seems to be a card, usable or not.
bool has_card();
/// The number of cards, at least 1. Throws a DeviceError that says why there are none.
int count_gpus();
std::shared_ptr<Backend> open_gpu(int index);

}  // namespace twiddle::detail
