#pragma once

/// @file
/// Channels, which stream blocks of samples from the host, through a device, and back to the host.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include "twiddle/detail/channel_ends.hpp"
#include "twiddle/device.hpp"
#include "twiddle/fft.hpp"
#include "twiddle/spectrum.hpp"

namespace twiddle {

/// An input block that you fill and then submit. Destroying it without submitting it returns its
/// slot to the channel.
template <class In>
class ChannelSlot {
public:
    explicit ChannelSlot(detail::SlotLease lease) : lease_(std::move(lease)) {}

    /// Returns the host memory to fill. It is not cleared between blocks.
    [[nodiscard]] std::span<In> data() const& { return detail::typed<In>(lease_.input()); }
    void data() const&& = delete;  // The span would outlive its slot.

    /// For the library's own use.
    detail::SlotLease release() && { return std::move(lease_); }

private:
    detail::SlotLease lease_;
};

/// The result of one block. Its slot stays in use until the result is destroyed. A result may
/// outlive its channel.
template <class Out>
class ChannelResult {
public:
    explicit ChannelResult(detail::SlotLease lease) : lease_(std::move(lease)) {}

    /// Returns the number of the block, counted from 0. Dropped blocks are counted too, so a gap in
    /// the numbers shows a drop.
    [[nodiscard]] std::uint64_t index() const { return lease_.index(); }

    /// Returns the output of an `FftChannel`, in host memory that is valid while this result lives.
    [[nodiscard]] std::span<const Out> data() const&
        requires(!std::is_same_v<Out, Traces>)
    {
        return detail::typed<const Out>(lease_.output());
    }
    void data() const&& = delete;  // The span would outlive its slot.

    /// Returns the output of a `SpectrumChannel`: the traces of the frames that end in this block.
    [[nodiscard]] Traces traces() const
        requires std::is_same_v<Out, Traces>
    {
        return lease_.traces();
    }

private:
    detail::SlotLease lease_;
};

/// The receiving half of a channel, which `BasicChannel::split` makes for a second thread.
template <class Out>
class ChannelReceiver {
public:
    explicit ChannelReceiver(detail::ReceivingEnd end) : end_(std::move(end)) {}

    /// Waits for the next result. Returns `std::nullopt` once the channel is closed and all its
    /// results have been received.
    std::optional<ChannelResult<Out>> receive() {
        return detail::wrap<ChannelResult<Out>>(end_.receive(true));
    }
    /// Returns the next result if it is ready, and otherwise `std::nullopt`.
    std::optional<ChannelResult<Out>> try_receive() {
        return detail::wrap<ChannelResult<Out>>(end_.receive(false));
    }
    /// Returns the channel's counts and latencies so far.
    [[nodiscard]] ChannelStats stats() const { return end_.stats(); }

private:
    detail::ReceivingEnd end_;
};

/// The operations that all channels share. A channel owns its CUDA streams, its plan and a ring of
/// slots in pinned host memory. Results come back in the order in which their blocks were
/// submitted.
///
/// Only one thread may use an instance at a time, and overlapping calls throw `StateError`. `split`
/// lets a second thread receive. A channel may be destroyed with work in flight.
template <class In, class Out>
class BasicChannel {
public:
    /// Returns a free slot to fill. If the ring is full, `RingOptions::when_full` decides whether
    /// the call waits, or counts a drop and returns `std::nullopt`. Throws `StateError` if the
    /// channel is closed, if its receiver has been destroyed, or if the wait could never end.
    std::optional<ChannelSlot<In>> acquire() {
        return detail::wrap<ChannelSlot<In>>(end_.acquire());
    }
    /// Starts the work on a filled slot. On a GPU it returns at once. Throws `ArgumentError` if the
    /// slot belongs to another channel.
    void submit(ChannelSlot<In>&& slot) { end_.submit(std::move(slot).release()); }

    /// Waits for the oldest result. Returns `std::nullopt` if no block is in flight. Throws
    /// `StateError` after `split`.
    std::optional<ChannelResult<Out>> receive() {
        return detail::wrap<ChannelResult<Out>>(end_.receive(true));
    }
    /// Returns the oldest result if it is ready, and otherwise `std::nullopt`. Throws `StateError`
    /// after `split`.
    std::optional<ChannelResult<Out>> try_receive() {
        return detail::wrap<ChannelResult<Out>>(end_.receive(false));
    }

    /// Returns a receiver through which another thread takes the results. From then on, `acquire`
    /// can wait for that thread to free a slot. Throws `StateError` if the channel is already
    /// split.
    ChannelReceiver<Out> split() { return ChannelReceiver<Out>{end_.split()}; }
    /// Tells the receiver that no more blocks will come. Destroying the channel does the same.
    void close() { end_.close(); }

    /// Returns the number of slots, which limits the blocks that can be in flight or held at once.
    [[nodiscard]] std::size_t slots() const { return end_.slots(); }
    /// Returns the counts and latencies so far. Any thread may call it at any time.
    [[nodiscard]] ChannelStats stats() const { return end_.stats(); }

protected:
    explicit BasicChannel(detail::SendingEnd end) : end_(std::move(end)) {}
    detail::SendingEnd& end() { return end_; }

private:
    detail::SendingEnd end_;
};

/// A channel that Fourier transforms each block. With a real `In` it is a real forward transform,
/// and with a real `Out` it is the inverse. Both have the shapes of `RealFft`.
///
///     tw::RealChannel channel{device, {.shape = {8192}, .rows = 8}};
///     auto slot = channel.acquire().value();
///     std::ranges::copy(samples, slot.data().begin());  // 8 x 8192 floats
///     channel.submit(std::move(slot));
///     const auto result = channel.receive().value();    // result.data() has 8 x 4097 bins
template <class In, class Out>
class FftChannel : public BasicChannel<In, Out> {
    static constexpr bool is_double = detail::OneOf<In, double, std::complex<double>>;
    using Real = std::conditional_t<is_double, double, float>;
    using Complex = std::complex<Real>;
    static_assert(detail::OneOf<std::pair<In, Out>, std::pair<Complex, Complex>,
                                std::pair<Real, Complex>, std::pair<Complex, Real>>,
                  "one side is complex, and the other is complex or real of the same precision");

public:
    /// Throws `ArgumentError` for an invalid option, and `MemoryError` if the ring does not fit.
    FftChannel(const Device& device, const FftChannelOptions& options)
        : BasicChannel<In, Out>(detail::SendingEnd{device, options, std::is_same_v<In, Real>,
                                                   std::is_same_v<Out, Real>, is_double}) {}

    using BasicChannel<In, Out>::submit;
    /// Copies a whole block into a slot and submits it. Returns false if the block was dropped.
    /// Throws `ArgumentError` if the block has the wrong size.
    bool submit(std::span<const In> block) { return this->end().submit(std::as_bytes(block), {}); }
};

/// A channel of real forward transforms in single precision.
using RealChannel = FftChannel<float, std::complex<float>>;
/// A channel of complex transforms in single precision.
using ComplexChannel = FftChannel<std::complex<float>, std::complex<float>>;

/// A channel that computes the spectrum traces of each block. A frame may span two consecutive
/// blocks, but never spans a dropped block.
class SpectrumChannel : public BasicChannel<std::byte, Traces> {
public:
    /// Throws `ArgumentError` for an invalid option, and `MemoryError` if the ring does not fit.
    SpectrumChannel(const Device& device, const SpectrumChannelOptions& options)
        : BasicChannel(detail::SendingEnd{device, options}) {}

    using BasicChannel::submit;
    /// Copies a whole block into a slot and submits it. Returns false if the block was dropped.
    /// Throws `ArgumentError` if the block has the wrong size or element type.
    template <std::ranges::contiguous_range Samples>
        requires SampleElement<std::ranges::range_value_t<Samples>>
    bool submit(const Samples& block) {
        return end().submit(std::as_bytes(std::span{block}),
                            detail::element_kind<std::ranges::range_value_t<Samples>>());
    }
};

}  // namespace twiddle
