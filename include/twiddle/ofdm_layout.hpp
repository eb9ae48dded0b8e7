#pragma once

/// @file
/// The carriers, pilots and cyclic prefixes of an OFDM waveform.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace twiddle {

/// A carrier that sends a known value, from which a receiver estimates the channel.
struct Pilot {
    int carrier = 0;                ///< Counted from DC, as in `OfdmLayout`.
    std::complex<float> value = 1;  ///< It must be finite and not zero.

    bool operator==(const Pilot&) const = default;
};

/// What each carrier of an OFDM symbol holds, and the prefix of each symbol. Carriers are numbered
/// from `-(fft_size / 2)` to `(fft_size - 1) / 2`, with DC at 0. A carrier that is in neither
/// `data` nor `pilots` is null.
struct OfdmLayout {
    static constexpr std::size_t min_fft_size = 2;
    static constexpr std::size_t max_fft_size = std::size_t{1} << 20;
    /// The limit on the lengths of `prefixes` and `pilot_signs`.
    static constexpr std::size_t max_pattern = std::size_t{1} << 16;

    std::size_t fft_size = 0;
    std::vector<int> data{};  ///< The data carriers, in the order in which bits fill them.
    std::vector<Pilot> pilots{};

    /// The length of each symbol's cyclic prefix, in samples, up to `fft_size`. The pattern
    /// repeats.
    std::vector<std::size_t> prefixes{0};
    /// A factor of 1 or -1 for all the pilots of each symbol. The pattern repeats.
    std::vector<int> pilot_signs{1};

    /// Returns a layout with data on every carrier, in FFT order: from DC up, and then the negative
    /// carriers. Throws `ArgumentError` if `fft_size` is out of range.
    static OfdmLayout plain(std::size_t fft_size = 128, std::size_t prefix = 16);
    /// Returns the layout of 802.11a/g: 48 data carriers and 4 pilots in an FFT of 64. The pilot
    /// signs start at the SIGNAL symbol.
    static OfdmLayout wifi();
    /// Returns the layout of 5G NR with the normal prefix, from the start of a subframe. The
    /// spacing is 15 kHz times a power of two, up to 960 kHz. If `resource_blocks` or `fft_size` is
    /// zero, it is chosen so that the blocks fill about 80% of the FFT. If both are zero, the FFT
    /// size is 4096. Throws `ArgumentError` for any other spacing, more than 275 blocks, or an FFT
    /// size that is not a multiple of 128 or is too small for the blocks.
    static OfdmLayout nr(unsigned spacing_khz = 30, std::size_t resource_blocks = 0,
                         std::size_t fft_size = 0);

    /// Returns this layout with the given data carriers made null. Throws `ArgumentError` if a
    /// carrier is repeated or is not a data carrier.
    [[nodiscard]] OfdmLayout with_nulls(std::span<const int> carriers) const;
    /// Returns this layout with the given data carriers made pilots, whose values are a
    /// pseudo-random sequence of 1 and -1. Throws as `with_nulls` does.
    [[nodiscard]] OfdmLayout with_pilots(std::span<const int> carriers) const;

    /// Throws an `ArgumentError` that names the fault, if the layout is invalid.
    void validate() const;

    /// Returns the number of samples in `symbols` symbols, prefixes included, starting at symbol
    /// `first`.
    [[nodiscard]] std::uint64_t samples_for(std::uint64_t symbols, std::uint64_t first = 0) const;
    /// Returns the number of whole symbols in `samples` samples, starting at symbol `first`.
    [[nodiscard]] std::uint64_t symbols_in(std::uint64_t samples, std::uint64_t first = 0) const;
    /// Returns the index of a carrier in FFT order.
    [[nodiscard]] std::size_t bin_of(int carrier) const {
        return static_cast<std::size_t>(carrier) + (carrier < 0 ? fft_size : 0);
    }

    bool operator==(const OfdmLayout&) const = default;
};

}  // namespace twiddle
