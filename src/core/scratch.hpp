#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "core/backend.hpp"

namespace twiddle::detail {

/// Device memory for one queue's work, which grows to the most that has been asked of it.
class Scratch {
public:
    Scratch(Backend& backend, Queue& queue) : backend_(backend), queue_(queue) {}

    void reserve(std::size_t bytes) {
        if (bytes <= bytes_) {
            return;
        }
        Memory larger = backend_.allocate(bytes);
        if (in_a_graph_ || queue_.capturing()) {
            outgrown_.push_back(std::move(memory_));  // A graph may be replayed at any time.
        } else if (memory_) {
            queue_.wait();
        }
        memory_ = std::move(larger);
        bytes_ = bytes;
        in_a_graph_ = false;
    }

    /// The address, for work that is about to be queued.
    std::byte* use() {
        in_a_graph_ = in_a_graph_ || queue_.capturing();
        return memory_.get();
    }

    /// Both of those, for so many elements.
    template <class T>
    T* room_for(std::size_t count) {
        reserve(count * sizeof(T));
        return reinterpret_cast<T*>(use());
    }

private:
    Backend& backend_;
    Queue& queue_;
    Memory memory_;
    std::size_t bytes_ = 0;
    bool in_a_graph_ = false;
    std::vector<Memory> outgrown_;
};

}  // namespace twiddle::detail
