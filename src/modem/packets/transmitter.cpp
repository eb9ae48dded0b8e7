#include <algorithm>
#include <cmath>

#include "core/exclusive.hpp"
#include "core/sizes.hpp"
#include "modem/packets/format.hpp"
#include "twiddle/checksum.hpp"
#include "twiddle/modem.hpp"

namespace twiddle {
namespace {

using namespace packets;
using detail::concat;

/// Whole symbols of one layout and constellation.
class Modulator {
public:
    Modulator(const Device& device, const OfdmLayout& layout, const Constellation& constellation,
              std::size_t most_symbols)
        : device_(device),
          modem_(device, {layout, constellation}),
          bytes_(device.allocate<std::uint8_t>(
              {detail::divide_up(most_symbols * modem_.bits_per_symbol(), 8)})),
          samples_(device.allocate<Sample>(
              {most_symbols * (layout.fft_size + std::ranges::max(layout.prefixes))})) {}

    void append(const Bytes& bytes, std::size_t first, std::size_t symbols, double gain,
                std::vector<Sample>& samples) {
        const std::size_t count = modem_.options().layout.samples_for(symbols, first);
        device_.upload(bytes, bytes_.rows(0, bytes.size()));
        modem_.modulate(bytes_.rows(0, bytes.size()), samples_.rows(0, count), first);
        samples.resize(samples.size() + count);
        const std::span added = std::span{samples}.last(count);
        device_.download(samples_.rows(0, count), added);
        std::ranges::for_each(added, [&](Sample& sample) { sample *= static_cast<float>(gain); });
    }

private:
    Device device_;
    Modem modem_;
    Buffer<std::uint8_t> bytes_;
    Buffer<Sample> samples_;
};

std::size_t choose_packet_bytes(const Format& format, const PacketOptions& options) {
    constexpr std::size_t usual_symbols = 128;
    constexpr std::size_t usual_least_bytes = 32;  // Fewer would be mostly header.
    const auto symbols_for = [&](std::size_t bytes) {
        return format.symbols_for(bytes, options.constellation, options.code_rate);
    };
    const auto fits = [&](std::size_t bytes) {
        return format.samples_for(symbols_for(bytes)) <= PacketOptions::max_samples;
    };
    std::size_t bytes = options.packet_bytes;
    if (bytes > PacketOptions::max_bytes) {
        throw ArgumentError(
            concat("`packet_bytes` is at most ", PacketOptions::max_bytes, ", not ", bytes));
    }
    for (std::size_t step = 1 << 15; options.packet_bytes == 0 && step > 0; step /= 2) {
        const std::size_t more = bytes + step;
        if (fits(more) && (more <= usual_least_bytes || symbols_for(more) <= usual_symbols)) {
            bytes = more;
        }
    }
    if (bytes == 0 || !fits(bytes)) {
        throw ArgumentError(concat("a packet would have over ", PacketOptions::max_samples,
                                   " samples; lower `packet_bytes`, or use more carriers"));
    }
    return bytes;
}

}  // namespace

struct PacketTransmitter::State {
    static constexpr const char* name = "PacketTransmitter";

    State(const Device& device, const PacketOptions& options)
        : format(options.layout),
          header{.constellation = options.constellation,
                 .code_rate = options.code_rate,
                 .packet_bytes = choose_packet_bytes(format, options)},
          header_interleaver(format.interleaver(header_constellation, CodeRate::half)),
          data_interleaver(format.interleaver(options.constellation, options.code_rate)),
          header_modulator(device, format.layout(), header_constellation, format.header_symbols()),
          data_modulator(device, format.layout(), options.constellation,
                         symbols_for(header.packet_bytes)),
          start(format.preamble().begin(), format.preamble().end()) {
        Modulator{device, format.training_layout(), {}, training_symbols}.append(
            format.training_bytes(), 0, training_symbols, format.carriers().amplitude, start);
    }

    [[nodiscard]] std::size_t symbols_for(std::size_t bytes) const {
        return format.symbols_for(bytes, header.constellation, header.code_rate);
    }

    /// Sends the bytes that are `waiting`.
    void append_packet(bool is_last, std::vector<Sample>& samples) {
        if (!is_last && header.number == UINT32_MAX - 1) {
            throw ArgumentError("a payload has under 2^32 packets; raise `packet_bytes`");
        }
        header.is_last = is_last;
        header.length = waiting.size();
        header.crc32 = crc32(waiting, header.crc32);
        const std::size_t before = samples.size();
        samples.insert(samples.end(), start.begin(), start.end());
        const auto append = [&](Modulator& modulator, const modem::Interleaver& interleaver,
                                const Bits& field, std::size_t first, std::size_t symbols) {
            Bits sent = interleaver.arrange(modem::encoded(field), symbols);
            sent.resize(detail::round_up(sent.size(), 8));
            modulator.append(modem::to_bytes(sent), first, symbols, format.carriers().amplitude,
                             samples);
        };
        const std::size_t first = format.header_symbols();
        const std::size_t symbols = symbols_for(waiting.size());
        append(header_modulator, header_interleaver,
               header_field(header, header_interleaver.data_bits_for(first)), 0, first);
        append(data_modulator, data_interleaver,
               data_field(header, waiting, data_interleaver.data_bits_for(symbols)), first,
               symbols);
        // About one sample in ten million is over the peak.
        for (Sample& sample : std::span{samples}.subspan(before)) {
            if (std::norm(sample) > peak * peak) {
                sample *= peak / std::abs(sample);
            }
        }
        header.number = is_last ? 0 : header.number + 1;
        header.crc32 = is_last ? 0 : header.crc32;
        waiting.clear();
    }

    std::atomic_flag busy;
    packets::Format format;
    PacketHeader header;
    modem::Interleaver header_interleaver;
    modem::Interleaver data_interleaver;
    Modulator header_modulator;
    Modulator data_modulator;
    std::vector<Sample> start;  // the preamble and the training symbols
    Bytes waiting;
};

PacketTransmitter::PacketTransmitter(const Device& device, const PacketOptions& options)
    : state_(std::make_unique<State>(device, options)) {}
PacketTransmitter::PacketTransmitter(PacketTransmitter&& other) noexcept = default;
PacketTransmitter& PacketTransmitter::operator=(PacketTransmitter&& other) noexcept = default;
PacketTransmitter::~PacketTransmitter() = default;

std::size_t PacketTransmitter::packet_bytes() const {
    return detail::alive(state_).header.packet_bytes;
}

std::uint64_t PacketTransmitter::samples_for_bytes(std::uint64_t bytes) const {
    const State& state = detail::alive(state_);
    const std::uint64_t full = bytes == 0 ? 0 : (bytes - 1) / packet_bytes();
    const auto samples_for = [&](std::size_t length) {
        return state.format.samples_for(state.symbols_for(length));
    };
    return detail::checked_product(full, samples_for(packet_bytes())) +
           samples_for(bytes - full * packet_bytes());
}

std::vector<Sample> PacketTransmitter::push(std::span<const std::uint8_t> bytes) {
    const detail::Exclusive state{state_};
    const std::size_t full = state->header.packet_bytes;
    std::vector<Sample> samples;
    while (!bytes.empty()) {
        if (state->waiting.size() == full) {
            state->append_packet(false, samples);
        }
        const std::span piece = bytes.first(std::min(bytes.size(), full - state->waiting.size()));
        state->waiting.insert(state->waiting.end(), piece.begin(), piece.end());
        bytes = bytes.subspan(piece.size());
    }
    return samples;
}

std::vector<Sample> PacketTransmitter::finish() {
    const detail::Exclusive state{state_};
    std::vector<Sample> samples;
    state->append_packet(true, samples);
    return samples;
}

}  // namespace twiddle
