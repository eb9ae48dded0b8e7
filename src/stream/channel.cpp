#include <algorithm>
#include <atomic>

#include "core/exclusive.hpp"
#include "stream/ring.hpp"
#include "twiddle/detail/channel_ends.hpp"

namespace twiddle::detail {
namespace {

std::optional<SlotLease> lease_of(const std::shared_ptr<Ring>& ring,
                                  const std::optional<std::size_t>& slot) {
    return slot ? std::optional<SlotLease>{std::in_place, ring, *slot} : std::nullopt;
}

}  // namespace

SlotLease::SlotLease(std::shared_ptr<Ring> ring, std::size_t slot)
    : ring_(std::move(ring)), slot_(slot) {}

SlotLease& SlotLease::operator=(SlotLease&& other) noexcept {
    SlotLease old{std::move(other)};
    std::swap(ring_, old.ring_);
    std::swap(slot_, old.slot_);
    return *this;
}

SlotLease::~SlotLease() {
    if (ring_) {
        ring_->release(slot_);
    }
}

Ring& SlotLease::ring() const {
    if (!ring_) {
        throw StateError("this slot was submitted or moved from");
    }
    return *ring_;
}

std::span<std::byte> SlotLease::input() const {
    return ring().input(slot_);
}

std::span<std::byte> SlotLease::output() const {
    return ring().output(slot_);
}

std::uint64_t SlotLease::index() const {
    return ring().index(slot_);
}

Traces SlotLease::traces() const {
    return ring().traces(slot_);
}

struct ReceivingEnd::State {
    static constexpr const char* name = "Receiver";

    explicit State(std::shared_ptr<Ring> shared) : ring(std::move(shared)) {}
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() { ring->abandon(); }

    std::atomic_flag busy;
    std::shared_ptr<Ring> ring;
};

ReceivingEnd::ReceivingEnd(std::shared_ptr<Ring> ring)
    : state_(std::make_unique<State>(std::move(ring))) {}
ReceivingEnd::ReceivingEnd(ReceivingEnd&& other) noexcept = default;
ReceivingEnd& ReceivingEnd::operator=(ReceivingEnd&& other) noexcept = default;
ReceivingEnd::~ReceivingEnd() = default;

std::optional<SlotLease> ReceivingEnd::receive(bool wait) {
    const Exclusive state{state_};
    return lease_of(state->ring, state->ring->receive(wait));
}

ChannelStats ReceivingEnd::stats() const {
    return alive(state_).ring->stats();
}

struct SendingEnd::State {
    static constexpr const char* name = "channel";

    State(const Device& device, const RingOptions& options, const MakeProcessor& make)
        : ring(std::make_shared<Ring>(device.backend(), options, make)) {}
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() { ring->close(); }

    void check_not_split() const {
        if (is_split) {
            throw StateError("this channel was split; its results go to its Receiver");
        }
    }

    std::atomic_flag busy;
    std::shared_ptr<Ring> ring;
    bool is_split = false;
};

SendingEnd::SendingEnd(const Device& device, const FftChannelOptions& options, bool real_input,
                       bool real_output, bool is_double)
    : state_(std::make_unique<State>(device, options.ring,
                                     fft_processor(options, real_input, real_output, is_double))) {}

SendingEnd::SendingEnd(const Device& device, const SpectrumChannelOptions& options)
    : state_(std::make_unique<State>(device, options.ring, spectrum_processor(options))) {}

SendingEnd::SendingEnd(SendingEnd&& other) noexcept = default;
SendingEnd& SendingEnd::operator=(SendingEnd&& other) noexcept = default;
SendingEnd::~SendingEnd() = default;

std::optional<SlotLease> SendingEnd::acquire() {
    const Exclusive state{state_};
    return lease_of(state->ring, state->ring->acquire());
}

void SendingEnd::submit(SlotLease lease) {
    const Exclusive state{state_};
    if (&lease.ring() != state->ring.get()) {
        throw ArgumentError("this slot belongs to another channel");
    }
    state->ring->submit(lease.slot_);
    lease.ring_.reset();
}

bool SendingEnd::submit(std::span<const std::byte> block, ElementKind kind) {
    const Ring& ring = *alive(state_).ring;
    ring.processor().check_kind(kind);
    if (block.size() != ring.layout().input_bytes) {
        throw ArgumentError(concat("this channel takes blocks of ", ring.layout().input_bytes,
                                   " bytes, but was given ", block.size()));
    }
    std::optional<SlotLease> lease = acquire();
    if (!lease) {
        return false;
    }
    std::ranges::copy(block, lease->input().begin());
    submit(std::move(*lease));
    return true;
}

std::optional<SlotLease> SendingEnd::receive(bool wait) {
    const Exclusive state{state_};
    state->check_not_split();
    return lease_of(state->ring, state->ring->receive(wait));
}

ReceivingEnd SendingEnd::split() {
    const Exclusive state{state_};
    state->check_not_split();
    ReceivingEnd end{state->ring};
    state->is_split = true;
    state->ring->split();
    return end;
}

void SendingEnd::close() {
    const Exclusive state{state_};
    state->ring->close();
}

std::size_t SendingEnd::slots() const {
    return alive(state_).ring->size();
}

ChannelStats SendingEnd::stats() const {
    return alive(state_).ring->stats();
}

}  // namespace twiddle::detail
