#include <algorithm>

#include "core/text.hpp"
#include "twiddle/checksum.hpp"
#include "twiddle/modem.hpp"
#include "twiddle/wifi.hpp"
#include "wifi/coding.hpp"

namespace twiddle {
namespace {

using namespace wifi;

/// It always ends in half of the sample that would come next, for the next part to add to.
class Waveform {
public:
    /// `count` samples of a repeating body, which end as the body does.
    void add(std::span<const Sample> body, std::size_t count, float scale = 1) {
        const auto at = [&](std::size_t index) {
            return scale * body[(index + 3 * body.size() - count) % body.size()];
        };
        samples.back() += at(0) / 2.0F;
        for (std::size_t index = 1; index <= count; ++index) {
            samples.push_back(at(index));
        }
        samples.back() /= 2;
    }

    void add_field(const Bits& field, const Rate& rate, std::uint64_t first_symbol) {
        const Bits sent = arranged(encoded(field), rate);
        std::vector<std::uint8_t> packed(sent.size() / 8);
        for (std::size_t index = 0; index < sent.size(); ++index) {
            packed[index / 8] |= static_cast<std::uint8_t>(sent[index] << index % 8);
        }
        const Device cpu = Device::cpu(1);
        Modem modem{cpu, {OfdmLayout::wifi(), {rate.modulation}}};
        std::vector<Sample> symbols(modem.samples_for_bytes(packed.size()));
        modem.modulate(cpu.wrap(packed.data(), {packed.size()}),
                       cpu.wrap(symbols.data(), {symbols.size()}), first_symbol);
        constexpr float unitary_to_standard = 1.0F / 8;
        for (std::size_t first = 0; first < symbols.size(); first += symbol_samples) {
            add(std::span{symbols}.subspan(first + prefix, fft_size), symbol_samples,
                unitary_to_standard);
        }
    }

    std::vector<Sample> samples{0};
};

}  // namespace

void WifiFrameOptions::validate() const {
    if (std::ranges::count(rates, mbps, &Rate::mbps) == 0) {
        throw ArgumentError(
            detail::concat("802.11a/g has 6, 9, 12, 18, 24, 36, 48 and 54 Mbit/s, not ", mbps));
    }
    if (seed == 0 || seed > 127) {
        throw ArgumentError(detail::concat("the scrambler's seed is from 1 to 127, not ", seed));
    }
}

std::vector<Sample> make_wifi_frame(std::span<const std::uint8_t> bytes,
                                    const WifiFrameOptions& options) {
    options.validate();
    const std::size_t added = options.has_fcs ? 0 : check_bytes;
    if (bytes.size() + added > WifiFrameOptions::max_bytes) {
        throw ArgumentError(detail::concat("a frame holds at most ",
                                           WifiFrameOptions::max_bytes - added, " bytes",
                                           added != 0 ? " before its check sequence" : ""));
    }
    std::vector whole(bytes.begin(), bytes.end());
    const std::uint32_t check = crc32(bytes);
    for (std::size_t index = 0; index < added; ++index) {
        whole.push_back(static_cast<std::uint8_t>(check >> 8 * index));
    }
    const auto* const rate = std::ranges::find(rates, options.mbps, &Rate::mbps);
    Waveform waveform;
    waveform.add(to_samples(short_training()), short_end);
    waveform.add(to_samples(long_training()), signal_start - short_end);
    waveform.add_field(signal_field({static_cast<std::size_t>(rate - rates.begin()), whole.size()}),
                       rates.front(), 0);
    waveform.add_field(scrambled(data_field(whole, *rate), options.seed, whole.size()), *rate, 1);
    return std::move(waveform.samples);
}

}  // namespace twiddle
