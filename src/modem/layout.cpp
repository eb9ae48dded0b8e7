#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/sizes.hpp"
#include "modem/scrambler.hpp"
#include "twiddle/ofdm_layout.hpp"

namespace twiddle {
namespace {

using detail::concat;

void check_size(std::size_t size) {
    if (size < OfdmLayout::min_fft_size || size > OfdmLayout::max_fft_size) {
        throw ArgumentError(concat("an OFDM symbol has from ", OfdmLayout::min_fft_size, " to ",
                                   OfdmLayout::max_fft_size, " carriers, not ", size));
    }
}

/// The carriers that have been given a use.
class Claims {
public:
    explicit Claims(const OfdmLayout& layout) : layout_(layout) {
        check_size(layout.fft_size);
        taken_.resize(layout.fft_size);
    }

    void claim(int carrier) {
        const auto size = static_cast<int>(layout_.fft_size);
        if (carrier < -(size / 2) || carrier > (size - 1) / 2) {
            throw ArgumentError(concat("there is no carrier ", carrier, "; those of a ", size,
                                       "-point symbol are ", -(size / 2), " to ", (size - 1) / 2));
        }
        if (has(carrier)) {
            throw ArgumentError(concat("carrier ", carrier, " is listed twice; give it one use"));
        }
        taken_[layout_.bin_of(carrier)] = true;
    }

    [[nodiscard]] bool has(int carrier) const { return taken_[layout_.bin_of(carrier)]; }

private:
    const OfdmLayout& layout_;
    std::vector<bool> taken_;
};

void check_prefixes(const OfdmLayout& layout) {
    if (layout.prefixes.empty() || layout.prefixes.size() > OfdmLayout::max_pattern) {
        throw ArgumentError(concat("a layout has from 1 to ", OfdmLayout::max_pattern,
                                   " prefixes; for no prefix give one of 0"));
    }
    if (std::ranges::max(layout.prefixes) > layout.fft_size) {
        throw ArgumentError(concat("a prefix of ", std::ranges::max(layout.prefixes),
                                   " samples is longer than its symbol of ", layout.fft_size));
    }
}

/// The samples in one round of the prefixes.
std::uint64_t period_samples(const OfdmLayout& layout) {
    check_size(layout.fft_size);
    check_prefixes(layout);
    return std::accumulate(layout.prefixes.begin(), layout.prefixes.end(),
                           layout.prefixes.size() * layout.fft_size);
}

}  // namespace

OfdmLayout OfdmLayout::plain(std::size_t fft_size, std::size_t prefix) {
    check_size(fft_size);
    OfdmLayout layout{.fft_size = fft_size, .prefixes = {prefix}};
    const auto size = static_cast<int>(fft_size);
    for (int bin = 0; bin < size; ++bin) {
        layout.data.push_back(2 * bin < size ? bin : bin - size);
    }
    return layout;
}

OfdmLayout OfdmLayout::wifi() {
    constexpr int edge = 26;
    OfdmLayout layout{.fft_size = 64,
                      .pilots = {{-21, 1}, {-7, 1}, {7, 1}, {21, -1}},
                      .prefixes = {16},
                      .pilot_signs = std::vector<int>(modem::Scrambler::period)};
    for (int carrier = -edge; carrier <= edge; ++carrier) {
        if (carrier != 0 && std::ranges::count(layout.pilots, carrier, &Pilot::carrier) == 0) {
            layout.data.push_back(carrier);
        }
    }
    modem::Scrambler sequence;
    std::ranges::generate(layout.pilot_signs, [&] { return sequence.next_sign(); });
    return layout;
}

OfdmLayout OfdmLayout::nr(unsigned spacing_khz, std::size_t resource_blocks, std::size_t fft_size) {
    constexpr std::size_t block_carriers = 12;
    constexpr std::size_t carriers_per_block = 15;  // of the FFT, at a fill of 80%
    constexpr std::size_t size_step = 128;          // at which the prefixes are whole samples
    constexpr std::size_t most_blocks = 275;
    const std::size_t ratio = spacing_khz / 15;
    if (spacing_khz % 15 != 0 || !std::has_single_bit(ratio) || spacing_khz > 960) {
        throw ArgumentError(
            concat("NR's spacing is 15, 30, 60, 120, 240, 480 or 960 kHz, not ", spacing_khz));
    }
    if (resource_blocks > most_blocks) {
        throw ArgumentError(
            concat("NR has at most ", most_blocks, " resource blocks, not ", resource_blocks));
    }
    if (fft_size == 0) {
        fft_size = resource_blocks == 0
                       ? 4096
                       : std::clamp<std::size_t>(
                             std::bit_ceil(resource_blocks * carriers_per_block), size_step, 4096);
    }
    check_size(fft_size);
    if (resource_blocks == 0) {
        resource_blocks = std::min(fft_size / carriers_per_block, most_blocks);
    }
    if (fft_size % size_step != 0 || resource_blocks * block_carriers > fft_size) {
        throw ArgumentError(concat("NR's FFT size must be a multiple of ", size_step,
                                   " that holds its ", resource_blocks * block_carriers,
                                   " carriers, not ", fft_size));
    }
    // The first symbol of each half millisecond is longer.
    OfdmLayout layout{.fft_size = fft_size,
                      .data = std::vector<int>(resource_blocks * block_carriers),
                      .prefixes = std::vector<std::size_t>(7 * ratio, 144 * fft_size / 2048)};
    layout.prefixes.front() += 16 * ratio * fft_size / 2048;
    std::iota(layout.data.begin(), layout.data.end(), -static_cast<int>(layout.data.size() / 2));
    return layout;
}

OfdmLayout OfdmLayout::with_nulls(std::span<const int> carriers) const {
    Claims in_use{*this};
    std::ranges::for_each(data, [&](int carrier) { in_use.claim(carrier); });
    Claims leaving{*this};
    for (const int carrier : carriers) {
        leaving.claim(carrier);
        if (!in_use.has(carrier)) {
            throw ArgumentError(
                concat("carrier ", carrier, " is listed twice: it is a null or a pilot already"));
        }
    }
    OfdmLayout layout = *this;
    std::erase_if(layout.data, [&](int carrier) { return leaving.has(carrier); });
    return layout;
}

OfdmLayout OfdmLayout::with_pilots(std::span<const int> carriers) const {
    OfdmLayout layout = with_nulls(carriers);
    modem::Scrambler sequence;
    for (const int carrier : carriers) {
        layout.pilots.push_back({carrier, static_cast<float>(sequence.next_sign())});
    }
    return layout;
}

void OfdmLayout::validate() const {
    Claims claims{*this};
    check_prefixes(*this);
    if (data.empty()) {
        throw ArgumentError("the layout has no data carriers; leave at least one for the bits");
    }
    std::ranges::for_each(data, [&](int carrier) { claims.claim(carrier); });
    for (const Pilot& pilot : pilots) {
        claims.claim(pilot.carrier);
        if (!std::isnormal(std::norm(pilot.value))) {
            throw ArgumentError(
                concat("the pilot on carrier ", pilot.carrier, " must be finite and not zero"));
        }
    }
    if (pilot_signs.empty() || pilot_signs.size() > max_pattern ||
        !std::ranges::all_of(pilot_signs, [](int sign) { return sign == 1 || sign == -1; })) {
        throw ArgumentError(
            concat("a layout has from 1 to ", max_pattern, " pilot signs, each 1 or -1"));
    }
}

std::uint64_t OfdmLayout::samples_for(std::uint64_t symbols, std::uint64_t first) const {
    const std::uint64_t round = period_samples(*this);
    const std::size_t period = prefixes.size();
    detail::checked_product(symbols, 2 * fft_size);
    std::uint64_t samples = symbols / period * round;
    for (std::size_t symbol = 0; symbol < symbols % period; ++symbol) {
        samples += fft_size + prefixes[(first % period + symbol) % period];
    }
    return samples;
}

std::uint64_t OfdmLayout::symbols_in(std::uint64_t samples, std::uint64_t first) const {
    const std::uint64_t round = period_samples(*this);
    const std::size_t period = prefixes.size();
    std::uint64_t symbols = samples / round * period;
    for (std::uint64_t left = samples % round;; ++symbols) {
        const std::size_t length = fft_size + prefixes[(first % period + symbols) % period];
        if (left < length) {
            return symbols;
        }
        left -= length;
    }
}

}  // namespace twiddle
