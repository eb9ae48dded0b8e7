#include "modem/packets/decoder.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace twiddle::packets {

Decoder::Decoder(const Device& device, const PacketReceiverOptions& options, unsigned threads)
    : format_(options.layout),
      sample_rate_(options.sample_rate),
      points_(options.points),
      prefix_(std::ranges::min(options.layout.prefixes)),
      header_samples_(static_cast<std::int64_t>(format_.samples_for(0))),
      synchronizer_(format_.long_symbol(),
                    2.2 * 2 * std::numbers::pi / static_cast<double>(options.layout.fft_size)),
      transforms_(device, format_.carriers(), threads) {}

const modem::Interleaver& Decoder::interleaver(const Constellation& constellation, CodeRate rate) {
    const std::pair key{constellation.modulation, rate};
    if (!interleavers_.contains(key)) {
        interleavers_.emplace(key, format_.interleaver(constellation, rate));
    }
    return interleavers_.at(key);
}

Decoder::Header Decoder::read_header(std::span<const Sample> samples,
                                     const modem::Preamble& preamble) {
    static const modem::Alphabet alphabet{header_constellation};
    const modem::PacketSamples packet{samples, transforms_.of(0)};
    Header header{.demodulator = {format_.carriers(), preamble, prefix_},
                  .samples = header_samples_};
    modem::Demodulator& demodulator = header.demodulator;
    const auto read = [&] {
        demodulator.train(packet, format_.training_places());
        return demodulator.read(packet, format_.places(0, format_.header_symbols()), &alphabet);
    };
    modem::Symbols symbols = read();
    if (demodulator.is_stretched()) {
        demodulator = demodulator.restarted(format_.carriers(), prefix_);
        symbols = read();
    }
    const std::optional<PacketHeader> fields = parse_header_field(
        demodulator.decode(symbols, alphabet, interleaver(header_constellation, CodeRate::half),
                           field_bits(header_bytes)));
    if (!fields) {
        return header;
    }
    const std::uint64_t length = format_.samples_for(
        format_.symbols_for(fields->length, fields->constellation, fields->code_rate));
    if (length <= PacketOptions::max_samples) {
        header.is_valid = true;
        header.samples = static_cast<std::int64_t>(length);
        header.fields = *fields;
        header.interleaver = &interleaver(fields->constellation, fields->code_rate);
    }
    return header;
}

Packet Decoder::decode(std::span<const Sample> samples, Header& header, std::int64_t missing,
                       unsigned thread) {
    const PacketHeader& fields = header.fields;
    modem::Demodulator& demodulator = header.demodulator;
    const modem::Equalizer& equalizer = demodulator.equalizer();
    // A fast clock ends a whole packet a little early.
    const bool is_cut = missing > header.samples / 4096 + static_cast<std::int64_t>(prefix_);
    Packet packet{.samples = static_cast<std::uint64_t>(header.samples),
                  .status = is_cut ? PacketStatus::cut_short : PacketStatus::bad_header,
                  .header = fields};
    if (header.is_valid && !is_cut) {
        const modem::Alphabet alphabet{fields.constellation};
        const modem::Symbols symbols = demodulator.read(
            {samples, transforms_.of(thread)},
            format_.places(
                format_.header_symbols(),
                format_.symbols_for(fields.length, fields.constellation, fields.code_rate)),
            &alphabet);
        const bool is_good = parse_data_field(
            fields,
            demodulator.decode(symbols, alphabet, *header.interleaver, field_bits(fields.length)),
            packet.bytes);
        packet.status = is_good ? PacketStatus::ok : PacketStatus::bad_check;
        for (std::size_t symbol = 0; symbol < symbols.count && packet.points.size() < points_;
             ++symbol) {
            const std::vector<Sample> points = equalizer.points(symbols, symbol);
            packet.points.insert(packet.points.end(), points.begin(), points.end());
        }
        packet.points.resize(std::min(packet.points.size(), points_));
    }
    packet.offset = demodulator.frequency_offset() * sample_rate_;
    packet.clock_offset = -1e6 * equalizer.clock_offset();
    packet.snr = 10 * std::log10(equalizer.snr());
    packet.evm = equalizer.evm();
    packet.swapped_iq = demodulator.preamble().is_mirrored;
    return packet;
}

}  // namespace twiddle::packets
