// 802.11's convolutional code, with its puncturing. Bits are a byte each, in the order in which
// they are sent.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "twiddle/code_rate.hpp"

namespace twiddle::modem {

using Bits = std::vector<std::uint8_t>;
using Bytes = std::vector<std::uint8_t>;

/// The zeros that return the encoder to its first state.
inline constexpr std::size_t tail_bits = 6;

/// Writes a number into bits, lowest first.
void put_bits(std::uint64_t number, std::span<std::uint8_t> bits);
std::uint64_t get_bits(std::span<const std::uint8_t> bits);
/// Each byte's lowest bit comes first. Bits past the last whole byte are dropped.
Bytes to_bytes(std::span<const std::uint8_t> bits);
Bits to_bits(std::span<const std::uint8_t> bytes);

/// The two outputs of the code of polynomials 133 and 171, for the last seven bits, newest lowest.
constexpr std::array<int, 2> code_outputs(unsigned history) {
    return {std::popcount(history & 0x6DU) & 1, std::popcount(history & 0x4FU) & 1};
}
Bits encoded(std::span<const std::uint8_t> bits);
/// How many of the code's bits for so many data bits are left after puncturing.
std::size_t sent_bits(CodeRate rate, std::size_t data_bits);

/// Which of the encoder's bits each OFDM symbol carries, and where. One table does both the
/// puncturing and the interleaving, for the fewest symbols after which the pattern repeats.
class Interleaver {
public:
    /// A symbol carries `symbol_bits`. `position(n)` is where the nth of them goes in the symbol.
    Interleaver(CodeRate rate, std::size_t symbol_bits,
                const std::function<std::size_t(std::size_t)>& position);

    /// The data bits that fill so many symbols, rounded up to whole rounds of the table.
    [[nodiscard]] std::size_t data_bits_for(std::size_t symbols) const;

    /// For each bit of a symbol, its index in the encoder's output, counted from `first(symbol)`.
    [[nodiscard]] std::span<const std::uint32_t> places(std::size_t symbol) const {
        return std::span{places_}.subspan(symbol % symbols_ * symbol_bits_, symbol_bits_);
    }
    [[nodiscard]] std::size_t first(std::size_t symbol) const {
        return symbol / symbols_ * 2 * data_bits_;
    }

    /// The bits of so many symbols, from the encoder's output for `data_bits_for(symbols)`.
    [[nodiscard]] Bits arrange(std::span<const std::uint8_t> coded, std::size_t symbols) const;

private:
    std::string_view kept_;  // a 1 for each bit that is sent, over one period of the puncturing
    std::size_t symbol_bits_;
    // In one round of the table.
    std::size_t symbols_;
    std::size_t data_bits_;
    std::vector<std::uint32_t> places_;
};

}  // namespace twiddle::modem
