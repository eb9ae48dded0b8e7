#include "wifi/decoder.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace twiddle::wifi {
namespace {

using modem::Alphabet;
using modem::Demodulator;
using modem::PacketSamples;
using modem::SymbolPlace;

/// What the receiver needs of 802.11a/g's symbols, or of 802.11n's.
struct Tables {
    explicit Tables(bool is_ht) : carriers(layout_of(is_ht), (is_ht ? ht_amplitude : 1) / 8) {
        const Bins bins = is_ht ? ht_long_training() : long_training();
        for (const float number : std::span{carriers.numbers}.first(carriers.count)) {
            training.push_back(bins[static_cast<std::size_t>(number + fft_size) % fft_size]);
        }
        for (const Rate& rate : is_ht ? ht_rates : rates) {
            alphabets.emplace_back(Constellation{rate.modulation});
            interleavers.push_back(rate.interleaver());
        }
    }

    modem::UsedCarriers carriers;
    std::vector<Sample> training;
    // For each rate.
    std::vector<Alphabet> alphabets;
    std::vector<modem::Interleaver> interleavers;
};

const Tables& tables(bool is_ht = false) {
    static const Tables made[] = {Tables{false}, Tables{true}};
    return made[is_ht ? 1 : 0];
}

/// So many symbols of 802.11a/g. The SIGNAL field is symbol 0.
std::vector<SymbolPlace> legacy_places(std::size_t first, std::size_t count) {
    std::vector<SymbolPlace> places;
    places.reserve(count);
    for (std::size_t symbol = first; symbol < first + count; ++symbol) {
        places.push_back({signal_start + guard + static_cast<std::int64_t>(symbol) * symbol_samples,
                          pilots(symbol)});
    }
    return places;
}

int guard_of(const HtSignal& signal) {
    return signal.has_short_guard ? short_guard : guard;
}

/// Where an 802.11n data symbol starts, with its guard interval.
std::int64_t ht_symbol_start(const HtSignal& signal, std::size_t symbol) {
    const std::int64_t long_symbols =
        signal.extension_streams == 3 ? 5 : 1 + signal.extension_streams;
    return ht_long_start + long_symbols * symbol_samples +
           static_cast<std::int64_t>(symbol) * (fft_size + guard_of(signal));
}

/// Whether a symbol's points lie nearer to the imaginary axis than to the real one.
bool is_qbpsk(const modem::Equalizer& equalizer, const modem::Symbols& symbols,
              std::size_t symbol) {
    const std::vector<Sample> points = equalizer.points(symbols, symbol);
    float balance = 0;
    for (std::size_t index = 0; index < points.size(); ++index) {
        balance += equalizer.carrier_snr(index) * (points[index] * points[index]).real() /
                   std::max(std::norm(points[index]), 1.0F);
    }
    return balance < 0;
}

Bytes read_data(Demodulator& demodulator, const PacketSamples& packet,
                std::span<const SymbolPlace> places, const Tables& made, std::size_t rate,
                std::size_t length) {
    const Alphabet& alphabet = made.alphabets[rate];
    return descrambled_bytes(
        demodulator.decode(demodulator.read(packet, places, &alphabet), alphabet,
                           made.interleavers[rate], service_bits + 8 * length + tail_bits),
        length);
}

/// A frame with all that its header says.
WifiFrame described(const Decoder::Header& header, double sample_rate) {
    const double scale = sample_rate / nominal_rate;
    WifiFrame frame;
    frame.header_seconds =
        static_cast<double>(header.ht ? ht_symbol_start(*header.ht, 0) : data_start) / sample_rate;
    if (header.is_valid) {
        frame.mbps = rates.at(header.signal.rate).mbps() * scale;
        frame.length = header.signal.length;
        frame.unsupported = header.unsupported;
    }
    if (const std::optional<HtSignal>& ht = header.ht) {
        frame.mcs = ht->mcs;
        frame.short_guard = ht->has_short_guard;
        if (header.unsupported.empty()) {
            frame.mbps =
                ht_rates.at(ht->mcs).mbps() * scale * symbol_samples / (fft_size + guard_of(*ht));
            frame.length = ht->length;
        }
    }
    frame.swapped_iq = header.demodulator.preamble().is_mirrored;
    return frame;
}

}  // namespace

Decoder::Decoder(double sample_rate, unsigned threads)
    : sample_rate_(sample_rate),
      synchronizer_(to_samples({long_training()}).front(), 2.1 * 2 * std::numbers::pi / fft_size),
      transforms_(Device::cpu(1), tables().carriers, threads),
      ht_transforms_(Device::cpu(1), tables(true).carriers, threads) {}

Decoder::Header Decoder::read_header(std::span<const Sample> samples,
                                     const modem::Preamble& preamble) {
    const Tables& made = tables();
    const PacketSamples packet{samples, transforms_.of(0)};
    // A transmitter blends the first sample of a guard interval with the symbol before.
    Header header{{made.carriers, preamble, guard - 1}};
    Demodulator& demodulator = header.demodulator;
    const SymbolPlace training[] = {{long_start, made.training},
                                    {long_start + fft_size, made.training}};
    demodulator.train(packet, training);
    const Alphabet& bpsk = made.alphabets.front();
    const std::optional<Signal> signal =
        parse_signal_field(demodulator.decode(demodulator.read(packet, legacy_places(0, 1), &bpsk),
                                              bpsk, made.interleavers.front(), signal_bits));
    if (signal) {
        const std::size_t symbols = rates.at(signal->rate).symbols_for(signal->length);
        header.is_valid = true;
        header.signal = *signal;
        header.samples += static_cast<std::int64_t>(symbols) * symbol_samples;
        if (signal->rate == 0 && header.samples > ht_long_start) {
            read_ht_signal(samples, header);
        }
    }
    return header;
}

void Decoder::read_ht_signal(std::span<const Sample> samples, Header& header) {
    const PacketSamples packet{samples, transforms_.of(0)};
    Demodulator probe = header.demodulator;
    const modem::Symbols symbols = probe.read(packet, legacy_places(1, 2), nullptr);
    const bool is_first_turned = is_qbpsk(probe.equalizer(), symbols, 0);
    const bool is_second_turned = is_qbpsk(probe.equalizer(), symbols, 1);
    if (!is_first_turned) {
        header.unsupported = is_second_turned ? "802.11ac" : "";
        return;
    }
    Alphabet qbpsk = tables().alphabets.front();
    qbpsk.unit = {0, qbpsk.unit.re};
    Demodulator& demodulator = header.demodulator;
    header.ht = parse_ht_signal_field(
        demodulator.decode(demodulator.read(packet, legacy_places(1, 2), &qbpsk), qbpsk,
                           tables().interleavers.front(), ht_signal_bits));
    header.unsupported = header.ht ? header.ht->unsupported() : "damaged HT-SIG";
    header.quiet_samples = header.ht ? ht_long_start : 0;
    if (header.unsupported.empty()) {
        header.samples =
            ht_symbol_start(*header.ht, ht_rates.at(header.ht->mcs).symbols_for(header.ht->length));
    }
}

Bytes Decoder::read_ht_data(std::span<const Sample> samples, Header& header, unsigned thread) {
    const Tables& made = tables(true);
    const HtSignal& signal = header.ht.value();
    const PacketSamples packet{samples, ht_transforms_.of(thread)};
    // The sender may change its antennas and the receiver its gain, so the channel is learnt anew.
    header.demodulator =
        header.demodulator.restarted(made.carriers, static_cast<std::size_t>(guard_of(signal) - 1));
    const SymbolPlace training[] = {{ht_long_start + guard, made.training}};
    header.demodulator.train(packet, training);
    std::vector<SymbolPlace> places;
    for (std::size_t symbol = 0; ht_symbol_start(signal, symbol) < header.samples; ++symbol) {
        places.push_back({ht_symbol_start(signal, symbol) + guard_of(signal), ht_pilots(symbol)});
    }
    return read_data(header.demodulator, packet, places, made, signal.mcs, signal.length);
}

Decoder::Result Decoder::decode(std::span<const Sample> samples, Header& header,
                                std::int64_t missing, unsigned thread) {
    WifiFrame frame = described(header, sample_rate_);
    frame.status = !header.is_valid              ? WifiStatus::bad_header
                   : missing > guard             ? WifiStatus::cut_short
                   : !header.unsupported.empty() ? WifiStatus::high_throughput
                                                 : WifiStatus::bad_check;
    Demodulator& demodulator = header.demodulator;
    frame.snr = 10 * std::log10(demodulator.equalizer().snr());
    Bytes bytes;
    if (frame.status == WifiStatus::bad_check && header.ht) {
        bytes = read_ht_data(samples, header, thread);
    } else if (frame.status == WifiStatus::bad_check) {
        const auto [rate, length] = header.signal;
        bytes =
            read_data(demodulator, {samples, transforms_.of(thread)},
                      legacy_places(1, rates.at(rate).symbols_for(length)), tables(), rate, length);
    }
    frame.offset = demodulator.frequency_offset() * sample_rate_;
    frame.evm = demodulator.equalizer().evm();

    Result result{.fit = demodulator.preamble().fit, .frames = {}};
    const auto add = [&](std::span<const std::uint8_t> psdu) {
        WifiFrame& added = result.frames.emplace_back(frame);
        added.status = passes_fcs(psdu) ? WifiStatus::ok : frame.status;
        added.psdu.assign(psdu.begin(), psdu.end());
    };
    if (header.ht && header.ht->is_aggregate) {
        for (const std::span<const std::uint8_t> psdu : split_aggregate(bytes)) {
            add(psdu);
            result.frames.back().subframe = result.frames.size() - 1;
            result.frames.back().length = psdu.size();
        }
    }
    if (result.frames.empty()) {
        add(bytes);
    }
    return result;
}

}  // namespace twiddle::wifi
