#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>

#include "core/backend.hpp"

namespace twiddle::detail {

/// The way from the host onto a device. The host fills one pinned slot while the other is being
/// copied. On the CPU there is one slot, and nothing is copied.
class Staging {
public:
    Staging(Backend& backend, Queue& queue, std::size_t slot_bytes);

    /// The slot to fill next. It waits until the slot's last copy has ended.
    std::span<std::byte> slot();

    /// Sends the start of the slot, and returns where later work on the queue finds it. That
    /// address is `offset` bytes, fewer than `memory_alignment`, past an aligned one.
    const std::byte* send(std::size_t bytes, std::size_t offset = 0);

private:
    struct Slot {
        Memory memory;
        std::unique_ptr<Fence> copied;
        bool in_flight = false;
    };

    Queue& queue_;
    std::size_t slot_bytes_;
    std::array<Slot, 2> slots_;
    Memory landing_;
};

}  // namespace twiddle::detail
