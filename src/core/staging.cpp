#include "core/staging.hpp"

#include <utility>

namespace twiddle::detail {

Staging::Staging(Backend& backend, Queue& queue, std::size_t slot_bytes)
    : queue_(queue), slot_bytes_(slot_bytes) {
    if (!backend.is_gpu()) {
        slots_.front().memory = backend.allocate(slot_bytes);
        return;
    }
    landing_ = backend.allocate(slot_bytes + memory_alignment);
    for (Slot& slot : slots_) {
        slot.memory = backend.allocate_pinned(slot_bytes);
        slot.copied = queue.make_fence();
    }
}

std::span<std::byte> Staging::slot() {
    Slot& next = slots_.front();
    if (next.in_flight) {
        next.copied->wait();
        next.in_flight = false;
    }
    return {next.memory.get(), slot_bytes_};
}

const std::byte* Staging::send(std::size_t bytes, std::size_t offset) {
    Slot& filled = slots_.front();
    if (!landing_) {
        return filled.memory.get();
    }
    queue_.copy(landing_.get() + offset, filled.memory.get(), bytes);
    filled.copied->place();
    filled.in_flight = true;
    std::swap(slots_.front(), slots_.back());
    return landing_.get() + offset;
}

}  // namespace twiddle::detail
