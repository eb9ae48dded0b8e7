// The untyped handles behind the channel classes. Each shares the ownership of one ring.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "twiddle/channel_options.hpp"

namespace twiddle::detail {

class Ring;

/// The sole use of one slot, until it is dropped or submitted.
class SlotLease {
public:
    SlotLease(std::shared_ptr<Ring> ring, std::size_t slot);
    SlotLease(const SlotLease&) = delete;
    SlotLease& operator=(const SlotLease&) = delete;
    SlotLease(SlotLease&& other) noexcept = default;
    SlotLease& operator=(SlotLease&& other) noexcept;
    ~SlotLease();

    [[nodiscard]] std::span<std::byte> input() const;
    [[nodiscard]] std::span<std::byte> output() const;
    [[nodiscard]] std::uint64_t index() const;
    [[nodiscard]] Traces traces() const;

private:
    friend class SendingEnd;
    [[nodiscard]] Ring& ring() const;

    std::shared_ptr<Ring> ring_;
    std::size_t slot_;
};

class ReceivingEnd {
public:
    explicit ReceivingEnd(std::shared_ptr<Ring> ring);
    ReceivingEnd(const ReceivingEnd&) = delete;
    ReceivingEnd& operator=(const ReceivingEnd&) = delete;
    ReceivingEnd(ReceivingEnd&& other) noexcept;
    ReceivingEnd& operator=(ReceivingEnd&& other) noexcept;
    ~ReceivingEnd();

    std::optional<SlotLease> receive(bool wait);
    [[nodiscard]] ChannelStats stats() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

class SendingEnd {
public:
    SendingEnd(const Device& device, const FftChannelOptions& options, bool real_input,
               bool real_output, bool is_double);
    SendingEnd(const Device& device, const SpectrumChannelOptions& options);
    SendingEnd(const SendingEnd&) = delete;
    SendingEnd& operator=(const SendingEnd&) = delete;
    SendingEnd(SendingEnd&& other) noexcept;
    SendingEnd& operator=(SendingEnd&& other) noexcept;
    ~SendingEnd();

    std::optional<SlotLease> acquire();
    void submit(SlotLease lease);
    bool submit(std::span<const std::byte> block, ElementKind kind);
    std::optional<SlotLease> receive(bool wait);
    ReceivingEnd split();
    void close();
    [[nodiscard]] std::size_t slots() const;
    [[nodiscard]] ChannelStats stats() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

template <class T>
std::span<T> typed(std::span<std::byte> bytes) {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <class Typed>
std::optional<Typed> wrap(std::optional<SlotLease> lease) {
    return lease ? std::optional<Typed>{std::in_place, std::move(*lease)} : std::nullopt;
}

}  // namespace twiddle::detail
