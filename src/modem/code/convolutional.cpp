#include "modem/code/convolutional.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

// By CodeRate.
constexpr std::array<std::string_view, 4> rate_names{"1/2", "2/3", "3/4", "5/6"};
constexpr std::array<std::string_view, 4> puncturings{"11", "1110", "111001", "1110011001"};

std::size_t count_kept(std::string_view pattern) {
    return static_cast<std::size_t>(std::ranges::count(pattern, '1'));
}

}  // namespace

CodeRate parse_code_rate(std::string_view name) {
    const auto* const found = std::ranges::find(rate_names, name);
    if (found == rate_names.end()) {
        throw ArgumentError(detail::concat("unknown code rate ", detail::quote(name),
                                           "; use 1/2, 2/3, 3/4 or 5/6"));
    }
    return static_cast<CodeRate>(found - rate_names.begin());
}

std::string_view to_string(CodeRate rate) {
    return rate_names.at(static_cast<std::size_t>(rate));
}

namespace modem {

void put_bits(std::uint64_t number, std::span<std::uint8_t> bits) {
    for (std::size_t index = 0; index < bits.size(); ++index) {
        bits[index] = static_cast<std::uint8_t>(number >> index & 1);
    }
}

std::uint64_t get_bits(std::span<const std::uint8_t> bits) {
    std::uint64_t number = 0;
    for (std::size_t index = 0; index < bits.size(); ++index) {
        number |= std::uint64_t{bits[index]} << index;
    }
    return number;
}

Bytes to_bytes(std::span<const std::uint8_t> bits) {
    static_assert(std::endian::native == std::endian::little);
    // The product has the lowest bit of each of a word's bytes in its top byte.
    constexpr std::uint64_t gather = 0x0102'0408'1020'4080;
    Bytes bytes(bits.size() / 8);
    for (std::size_t index = 0; index < bytes.size(); ++index) {
        std::uint64_t word = 0;
        std::memcpy(&word, &bits[8 * index], sizeof(word));
        bytes[index] = static_cast<std::uint8_t>(word * gather >> 56);
    }
    return bytes;
}

Bits to_bits(std::span<const std::uint8_t> bytes) {
    Bits bits(8 * bytes.size());
    for (std::size_t index = 0; index < bytes.size(); ++index) {
        put_bits(bytes[index], std::span{bits}.subspan(8 * index, 8));
    }
    return bits;
}

Bits encoded(std::span<const std::uint8_t> bits) {
    constexpr unsigned histories = 128;
    static constexpr auto outputs = [] {
        std::array<std::array<int, 2>, histories> table{};
        for (unsigned history = 0; history < histories; ++history) {
            table[history] = code_outputs(history);
        }
        return table;
    }();
    Bits coded(2 * bits.size());
    unsigned history = 0;
    for (std::size_t index = 0; index < bits.size(); ++index) {
        history = (history << 1 | bits[index]) % histories;
        coded[2 * index] = static_cast<std::uint8_t>(outputs[history][0]);
        coded[2 * index + 1] = static_cast<std::uint8_t>(outputs[history][1]);
    }
    return coded;
}

std::size_t sent_bits(CodeRate rate, std::size_t data_bits) {
    const std::string_view kept = puncturings.at(static_cast<std::size_t>(rate));
    return 2 * data_bits / kept.size() * count_kept(kept) +
           count_kept(kept.substr(0, 2 * data_bits % kept.size()));
}

Interleaver::Interleaver(CodeRate rate, std::size_t symbol_bits,
                         const std::function<std::size_t(std::size_t)>& position)
    : kept_(puncturings.at(static_cast<std::size_t>(rate))),
      symbol_bits_(symbol_bits),
      symbols_(std::lcm(symbol_bits, count_kept(kept_)) / symbol_bits),
      data_bits_(symbols_ * symbol_bits / count_kept(kept_) * kept_.size() / 2),
      places_(symbols_ * symbol_bits) {
    std::size_t sent = 0;
    for (std::uint32_t place = 0; place < 2 * data_bits_; ++place) {
        if (kept_[place % kept_.size()] == '1') {
            places_[sent - sent % symbol_bits + position(sent % symbol_bits)] = place;
            ++sent;
        }
    }
}

std::size_t Interleaver::data_bits_for(std::size_t symbols) const {
    return detail::divide_up(symbols, symbols_) * data_bits_;
}

Bits Interleaver::arrange(std::span<const std::uint8_t> coded, std::size_t symbols) const {
    Bits sent(symbols * symbol_bits_);
    for (std::size_t symbol = 0; symbol < symbols; ++symbol) {
        const std::span round = coded.subspan(first(symbol));
        std::ranges::transform(places(symbol), &sent[symbol * symbol_bits_],
                               [&](std::uint32_t place) { return round[place]; });
    }
    return sent;
}

}  // namespace modem
}  // namespace twiddle
