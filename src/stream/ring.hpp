#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "stream/latencies.hpp"
#include "stream/processor.hpp"

namespace twiddle::detail {

/// The slots of one channel, and the queues that carry them to the device and back. A slot is free,
/// leased to be filled, in flight, or leased as a result.
///
/// One thread at a time may send and one may receive. Any thread may do the rest.
class Ring {
public:
    Ring(std::shared_ptr<Backend> backend, const RingOptions& options, const MakeProcessor& make);
    Ring(const Ring&) = delete;
    Ring& operator=(const Ring&) = delete;
    ~Ring();

    // Sending.
    std::optional<std::size_t> acquire();
    /// If it throws, the slot is still the caller's.
    void submit(std::size_t slot);
    void split();
    void close();

    // Receiving.
    std::optional<std::size_t> receive(bool wait);
    void abandon();

    void release(std::size_t slot);
    [[nodiscard]] std::span<std::byte> input(std::size_t slot) const;
    [[nodiscard]] std::span<std::byte> output(std::size_t slot) const;
    [[nodiscard]] std::uint64_t index(std::size_t slot) const { return slots_[slot].index; }
    [[nodiscard]] Traces traces(std::size_t slot) const;
    [[nodiscard]] const Processor::Layout& layout() const { return layout_; }
    [[nodiscard]] const Processor& processor() const { return *processor_; }
    [[nodiscard]] std::size_t size() const { return slots_.size(); }
    [[nodiscard]] ChannelStats stats();

private:
    using Clock = std::chrono::steady_clock;

    struct Slot {
        Memory input;
        Memory output;
        Memory device_input;  // null where the device works on the host's memory
        Memory device_output;
        std::unique_ptr<Fence> done;
        std::uint64_t index = 0;
        std::uint64_t frames = 0;
        Clock::time_point submitted;
    };

    void make_slots(std::size_t count);
    void enqueue(Slot& slot, bool follows_a_gap);
    [[nodiscard]] Queue& last_queue() const { return download_ ? *download_ : *work_; }
    void place_fence();
    /// Whether the slot's work is done.
    bool finish(const Slot& slot, bool wait);
    void check_open() const;
    void drain() noexcept;

    std::shared_ptr<Backend> backend_;
    WhenFull when_full_;
    // With a queue for each step, one block's upload overlaps another's work and a third's
    // download.
    std::shared_ptr<Queue> work_;
    std::shared_ptr<Queue> upload_;
    std::shared_ptr<Queue> download_;
    std::unique_ptr<Processor> processor_;
    Processor::Layout layout_;
    std::vector<Slot> slots_;
    bool follows_a_gap_ = false;
    // Until the channel is split, the newest block gets its fence only when something follows it.
    // Waiting for the queue itself is some 2 microseconds quicker.
    Slot* unfenced_ = nullptr;

    std::mutex mutex_;  // guards all below
    std::condition_variable changed_;
    std::vector<std::size_t> free_;
    std::vector<std::size_t> order_;  // block n of those submitted is in slot order_[n % size()]
    std::uint64_t submitted_ = 0;
    std::uint64_t dropped_ = 0;
    Latencies latencies_;  // one for each block received
    bool is_split_ = false;
    bool is_closed_ = false;
    bool is_abandoned_ = false;
};

}  // namespace twiddle::detail
