#include "wifi/symbols.hpp"

#include <cmath>
#include <string_view>

#include "twiddle/fft.hpp"

namespace twiddle::wifi {
namespace {

constexpr std::size_t pilot_count = 4;

/// Signs for carriers `step` apart, with DC in the middle.
Bins training(std::string_view signs, int step, Sample value) {
    Bins bins{};
    int carrier = -step * static_cast<int>(signs.size() / 2);
    for (const char sign : signs) {
        bins[static_cast<std::size_t>((carrier + fft_size) % fft_size)] = sign == '+'   ? value
                                                                          : sign == '-' ? -value
                                                                                        : 0;
        carrier += step;
    }
    return bins;
}

/// The pilots with the polarity of a symbol, each moved down by `rotation` places.
std::span<const Sample> rotated_pilots(std::size_t symbol, std::size_t rotation) {
    static const std::vector<int> polarities = OfdmLayout::wifi().pilot_signs;
    static constexpr std::array<Sample, 7> positive{1, 1, 1, -1, 1, 1, 1};
    static constexpr std::array<Sample, 7> negative{-1, -1, -1, 1, -1, -1, -1};
    return std::span{polarities[symbol % polarities.size()] > 0 ? positive : negative}.subspan(
        rotation % pilot_count, pilot_count);
}

}  // namespace

OfdmLayout layout_of(bool is_ht) {
    OfdmLayout layout = OfdmLayout::wifi();
    if (is_ht) {
        layout.data.insert(layout.data.begin(), {-28, -27});
        layout.data.insert(layout.data.end(), {27, 28});
    }
    return layout;
}

std::span<const Sample> pilots(std::size_t symbol) {
    return rotated_pilots(symbol, 0);
}

std::span<const Sample> ht_pilots(std::size_t symbol) {
    constexpr std::size_t signal_symbols = 3;
    return rotated_pilots(signal_symbols + symbol, symbol);
}

Bins short_training() {
    return training("+-+--+0--++++", 4, Sample{1, 1} * std::sqrt(13.0F / 6));
}

Bins long_training() {
    return training("++--++-+-++++++--++-+-++++0+--++-+-+-----++--+-+-++++", 1, 1);
}

Bins ht_long_training() {
    Bins bins = long_training();
    bins[fft_size - 28] = bins[fft_size - 27] = 1;
    bins[27] = bins[28] = -1;
    return bins;
}

std::vector<Bins> to_samples(std::vector<Bins> symbols) {
    const Device cpu = Device::cpu(1);
    Fft<float>{cpu, {.shape = {fft_size}}}.inverse(
        cpu.wrap(reinterpret_cast<Sample*>(symbols.data()), {symbols.size(), fft_size}));
    return symbols;
}

}  // namespace twiddle::wifi
