#include "core/text.hpp"
#include "twiddle/checksum.hpp"
#include "twiddle/error.hpp"
#include "twiddle/ofdm_file.hpp"

namespace twiddle {

OfdmTransmission transmit_packets(const Device& device, const PacketOptions& options,
                                  const PayloadReader& read, const Format& format,
                                  const std::function<void(std::span<const std::byte>)>& write) {
    if (!format.is_complex) {
        throw ArgumentError(detail::concat("packets are complex samples, not ", to_string(format)));
    }
    PacketTransmitter transmitter{device, options};
    OfdmTransmission sent{.modem = {options.layout, options.constellation},
                          .packets = {{options.code_rate, transmitter.packet_bytes()}}};
    std::vector<double> numbers;
    std::vector<std::byte> stored;
    const auto store = [&](const std::vector<Modem::Sample>& samples) {
        const std::span floats{reinterpret_cast<const float*>(samples.data()), 2 * samples.size()};
        numbers.assign(floats.begin(), floats.end());
        stored.resize(numbers.size() * format.component_bytes());
        encode_samples(format, numbers, stored);
        write(stored);
    };
    std::vector<std::uint8_t> buffer(transmitter.packet_bytes());
    for (std::size_t count = buffer.size(); count == buffer.size();) {
        count = read(buffer);
        const std::span<const std::uint8_t> piece{buffer.data(), count};
        sent.crc32 = crc32(piece, sent.crc32);
        sent.payload_bytes += count;
        store(transmitter.push(piece));
    }
    store(transmitter.finish());
    return sent;
}

}  // namespace twiddle
