#include <algorithm>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "twiddle/checksum.hpp"
#include "twiddle/wifi.hpp"
#include "wifi/coding.hpp"
#include "wifi/symbols.hpp"

namespace twiddle {
namespace {

using namespace wifi;

/// A field on its carriers. `first` is the number of its first symbol, for the pilots. The data
/// carriers are multiplied by `turn`.
std::vector<Bins> symbols_of(const Bits& field, const Rate& rate, std::size_t first,
                             Sample turn = 1) {
    const OfdmLayout layout = layout_of(rate.is_ht);
    const Constellation constellation{rate.modulation};
    const std::vector<std::complex<double>> points = constellation.points();
    std::vector<Bins> symbols(field.size() / rate.data_bits);
    const Bits sent = rate.interleaver().arrange(modem::encoded(field), symbols.size());
    std::span rest{sent};
    for (Bins& bins : symbols) {
        for (const int carrier : layout.data) {
            const std::uint64_t label = modem::get_bits(rest.first(constellation.bits()));
            bins[layout.bin_of(carrier)] = turn * Sample{points[label]};
            rest = rest.subspan(constellation.bits());
        }
        const std::span values = (rate.is_ht ? ht_pilots : pilots)(first++);
        for (std::size_t index = 0; index < values.size(); ++index) {
            bins[layout.bin_of(layout.pilots[index].carrier)] = values[index];
        }
    }
    return symbols;
}

/// It always ends in half of the sample that would come next, for the next part to add to.
class Waveform {
public:
    /// `count` samples of each symbol, which repeats, and ends with them.
    void add(std::vector<Bins> symbols, std::size_t count, double scale = 1) {
        for (const Bins& body : to_samples(std::move(symbols))) {
            const auto at = [&](std::size_t index) {
                return static_cast<float>(scale) *
                       body[(index + 3 * body.size() - count) % body.size()];
            };
            samples.back() += at(0) / 2.0F;
            for (std::size_t index = 1; index <= count; ++index) {
                samples.push_back(at(index));
            }
            samples.back() /= 2;
        }
    }

    void add_legacy_fields(const Bytes& bytes, const WifiFrameOptions& options) {
        const auto* const rate = std::ranges::find(rates, options.mbps, &Rate::mbps);
        add_signal({static_cast<std::size_t>(rate - rates.begin()), bytes.size()});
        add(symbols_of(scrambled(data_field(bytes, *rate), options.seed, bytes.size()), *rate, 1),
            symbol_samples);
    }

    void add_ht_fields(const Bytes& bytes, const WifiFrameOptions& options) {
        const Rate& rate = ht_rates.at(options.mcs.value());
        const std::size_t length = fft_size + (options.short_guard ? short_guard : guard);
        // To older receivers it is a frame at 6 Mbit/s that lasts as long.
        const std::size_t rest =
            ht_long_start + symbol_samples - data_start + rate.symbols_for(bytes.size()) * length;
        add_signal({0, 3 * detail::divide_up(rest, symbol_samples) - 3});
        const Bits field = ht_signal_field({*options.mcs, bytes.size(), options.short_guard});
        add(symbols_of(field, rates.front(), 1, {0, 1}), symbol_samples);
        add({short_training()}, symbol_samples);
        add({ht_long_training()}, symbol_samples, ht_amplitude);
        add(symbols_of(scrambled(data_field(bytes, rate), options.seed, bytes.size()), rate, 0),
            length, ht_amplitude);
    }

    std::vector<Sample> samples{0};

private:
    void add_signal(const Signal& signal) {
        add(symbols_of(signal_field(signal), rates.front(), 0), symbol_samples);
    }
};

}  // namespace

void WifiFrameOptions::validate() const {
    if (std::ranges::count(rates, mbps, &Rate::mbps) == 0) {
        throw ArgumentError(
            detail::concat("802.11a/g has 6, 9, 12, 18, 24, 36, 48 and 54 Mbit/s, not ", mbps));
    }
    if (mcs >= ht_rates.size()) {
        throw ArgumentError(detail::concat("one stream of 802.11n has MCS 0 to 7, not ", *mcs));
    }
    if (short_guard && !mcs) {
        throw ArgumentError("only 802.11n has a short guard interval; give `mcs` too");
    }
    if (seed == 0 || seed > 127) {
        throw ArgumentError(detail::concat("the scrambler's seed is from 1 to 127, not ", seed));
    }
}

double WifiFrameOptions::data_rate() const {
    validate();
    const int length = fft_size + (short_guard ? wifi::short_guard : guard);
    return mcs ? ht_rates.at(*mcs).mbps() * symbol_samples / length : mbps;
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
    Bytes whole(bytes.begin(), bytes.end());
    const std::uint32_t check = crc32(bytes);
    for (std::size_t index = 0; index < added; ++index) {
        whole.push_back(static_cast<std::uint8_t>(check >> 8 * index));
    }
    Waveform waveform;
    waveform.add({short_training()}, short_end);
    waveform.add({long_training()}, signal_start - short_end);
    if (options.mcs) {
        waveform.add_ht_fields(whole, options);
    } else {
        waveform.add_legacy_fields(whole, options);
    }
    return std::move(waveform.samples);
}

}  // namespace twiddle
