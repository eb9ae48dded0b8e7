#pragma once

/// @file
/// An OFDM modulator and demodulator for symbols whose timing is known. For packets that a receiver
/// must find, see packets.hpp.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "twiddle/constellation.hpp"
#include "twiddle/device.hpp"
#include "twiddle/ofdm_layout.hpp"
#include "twiddle/view.hpp"

namespace twiddle {

/// The options of a `Modem`.
struct ModemOptions {
    /// The limit on `channels * layout.fft_size`.
    static constexpr std::size_t max_carriers = std::size_t{1} << 26;

    OfdmLayout layout = OfdmLayout::plain();
    Constellation constellation{};
    std::size_t channels = 1;  ///< The number of parallel streams.
    /// Spreads each symbol across the channels, with one 2-D transform of channels x carriers. If
    /// false, the channels are independent.
    bool spread = false;
    CudaStream stream = nullptr;  ///< The CUDA stream for the work; see `CudaStream`.
};

/// How much of each channel's samples a receiving call of `Modem` used.
struct Reception {
    std::size_t symbols = 0;         ///< The number of symbols read.
    std::size_t unused_samples = 0;  ///< The samples after the last symbol that was read.
};

/// Converts packed bits to OFDM samples and back, with unitary transforms.
///
///     tw::Modem modem{device, {.layout = tw::OfdmLayout::wifi()}};
///     const auto samples = device.allocate<tw::Modem::Sample>({modem.samples_for_bytes(100)});
///     modem.modulate(sent, samples);        // from a view of 100 bytes
///     modem.demodulate(samples, received);  // into another view of 100 bytes
///
/// Every view has a row for each channel; with one channel, any shape will do. A row's bits are
/// packed lowest bit first, with no gap between symbols. `first_symbol` is the index in the stream
/// of a call's first symbol, which selects its prefix and its pilots. Each receiving call reads as
/// many symbols as it needs to fill its output.
///
/// A call throws `ArgumentError` if a view has the wrong shape or device, if the views overlap, if
/// there are too few samples, or for 2^31 symbols or more. Only one thread may use a modem at a
/// time, and overlapping calls throw `StateError`. On a GPU, calls return before the work is done.
class Modem {
public:
    using Sample = std::complex<float>;

    /// Throws `ArgumentError` for an invalid option.
    Modem(const Device& device, const ModemOptions& options);
    Modem(const Modem&) = delete;
    Modem& operator=(const Modem&) = delete;
    Modem(Modem&& other) noexcept;
    Modem& operator=(Modem&& other) noexcept;
    ~Modem();

    [[nodiscard]] const ModemOptions& options() const;
    /// Returns the number of data bits in one OFDM symbol of one channel.
    [[nodiscard]] std::size_t bits_per_symbol() const;
    /// Returns the number of symbols that a row of this many bytes needs.
    [[nodiscard]] std::uint64_t symbols_for_bytes(std::uint64_t bytes) const;
    /// Returns the number of samples that a row of this many bytes needs, including the prefixes.
    [[nodiscard]] std::uint64_t samples_for_bytes(std::uint64_t bytes,
                                                  std::uint64_t first_symbol = 0) const;

    /// Fills `samples` with the symbols that carry `bytes`. Each row of `samples` must be a whole
    /// number of symbols, with room for all the bytes. Any bits left over are sent as zeros.
    void modulate(const View<const std::uint8_t>& bytes, const View<Sample>& samples,
                  std::uint64_t first_symbol = 0);

    /// Fills `bytes` with hard decisions. If the symbols end inside the last byte, its remaining
    /// bits are zero.
    Reception demodulate(const View<const Sample>& samples, const View<std::uint8_t>& bytes,
                         std::uint64_t first_symbol = 0);
    /// Fills `ratios` with a max-log likelihood ratio for each bit of a whole number of symbols. A
    /// ratio is positive for a one, and is always finite. `noise_variance` is the variance of the
    /// complex noise in one sample, and may be zero.
    Reception demodulate_soft(const View<const Sample>& samples, const View<float>& ratios,
                              double noise_variance, std::uint64_t first_symbol = 0);
    /// Fills `points` with the data carriers of a whole number of symbols, divided by the channel
    /// response.
    Reception equalize(const View<const Sample>& samples, const View<Sample>& points,
                       std::uint64_t first_symbol = 0);

    /// Sets the channel response by which the receiving calls divide. It is the complex gain of
    /// each bin, in FFT order, as one row for all channels or a row for each channel. The default
    /// gain is 1. A bin whose gain is zero gives soft values of zero. Throws `ArgumentError` for
    /// the wrong size, or a gain that is not finite.
    void set_response(std::span<const Sample> response);
    /// Estimates the response from the pilots of all whole symbols, and returns channels x
    /// `fft_size` gains for `set_response`. The call waits for the device. Throws `ArgumentError`
    /// if the layout has no pilots, or the samples hold no whole symbol.
    [[nodiscard]] std::vector<Sample> estimate_response(const View<const Sample>& samples,
                                                        std::uint64_t first_symbol = 0);

    /// Modulates and demodulates `sent` into `received`, which has the same shape. It runs the
    /// mapping, inverse FFT, forward FFT and demapping with no channel, and without storing the
    /// samples.
    void loopback(const View<const std::uint8_t>& sent, const View<std::uint8_t>& received);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
