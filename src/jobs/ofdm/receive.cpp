#include <algorithm>
#include <iterator>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "jobs/ofdm/pieces.hpp"
#include "jobs/ofdm/receive_packets.hpp"
#include "jobs/outputs.hpp"
#include "twiddle/checksum.hpp"
#include "twiddle/error.hpp"
#include "twiddle/ofdm_file.hpp"

namespace twiddle {
namespace {

using detail::concat;
using detail::quote;
using Sample = Modem::Sample;

/// Returns the samples after the last symbol.
std::uint64_t check_samples(const RecordingInfo& info, const OfdmTransmission& sent) {
    const std::uint64_t samples = info.samples.value_or(0);
    const std::uint64_t present = sent.modem.layout.symbols_in(samples);
    if (present < sent.symbols()) {
        throw FileError(concat(quote(info.name), " is cut short: it has ", present, " of the ",
                               sent.symbols(), " symbols that its ", sent.payload_bytes,
                               " bytes need"));
    }
    return samples - sent.modem.layout.samples_for(sent.symbols());
}

/// A recording that cannot seek gives its next samples, whatever `first` is.
void read_samples(Recording& recording, std::uint64_t first, std::vector<std::byte>& stored,
                  std::span<Sample> samples) {
    const RecordingInfo& info = recording.info();
    stored.resize(samples.size() * info.stride());
    if (recording.is_seekable()) {
        recording.read(first, stored);
    } else if (recording.read_next(stored, {}) != stored.size()) {
        throw StateError(quote(info.name) + " has been read already; open it again");
    }
    decode_samples(info.format, stored,
                   std::span{reinterpret_cast<float*>(samples.data()), 2 * samples.size()});
}

OfdmReception receive_symbols(const Device& device, Recording& recording,
                              const OfdmReceiveOptions& options, const OfdmTransmission& sent) {
    constexpr std::uint64_t kept_points = 1 << 16;
    OfdmReception result;
    result.sent = sent;
    result.unused_samples = check_samples(recording.info(), sent);
    Modem modem{device, sent.modem};
    const OfdmLayout& layout = sent.modem.layout;
    const std::uint64_t symbols = sent.symbols();
    const std::size_t piece_bytes = jobs::piece_bytes(modem);
    const std::uint64_t piece_symbols = std::min(modem.symbols_for_bytes(piece_bytes), symbols);
    // Each piece gives an equal share of the points, from its first symbols.
    const std::size_t piece_points = kept_points / detail::divide_up(symbols, piece_symbols) + 1;
    const std::size_t equalized = std::min(piece_points / layout.data.size() + 1, piece_symbols);
    const auto samples = device.allocate<Sample>({jobs::max_samples(layout, piece_symbols)});
    const auto bytes = device.allocate<std::uint8_t>({piece_bytes});
    const auto points = device.allocate<Sample>({equalized, layout.data.size()});
    std::vector<std::byte> stored;
    std::vector<Sample> host;
    std::uint64_t remaining = sent.payload_bytes;
    std::uint32_t checksum = 0;
    for (std::uint64_t first = 0; first < symbols; first += piece_symbols) {
        const std::uint64_t count = std::min(piece_symbols, symbols - first);
        host.resize(layout.samples_for(count, first));
        read_samples(recording, layout.samples_for(first), stored, host);
        const View<Sample> piece = samples.rows(0, host.size());
        device.upload(host, piece);
        if (!layout.pilots.empty()) {
            modem.set_response(modem.estimate_response(piece, first));
        }
        const View<Sample> kept = points.rows(0, std::min(equalized, count));
        modem.equalize(piece, kept, first);
        std::copy_n(device.download(kept).begin(), std::min(piece_points, kept.size()),
                    std::back_inserter(result.points));

        const auto wanted = bytes.rows(0, std::min(piece_bytes, remaining));
        modem.demodulate(piece, wanted, first);
        const std::vector<std::uint8_t> payload = device.download(wanted);
        remaining -= payload.size();
        checksum = crc32(payload, checksum);
        if (options.output != nullptr) {
            options.output->write(std::as_bytes(std::span{payload}));
        }
        if (options.on_payload && !options.on_payload(payload)) {
            break;
        }
    }
    result.intact = remaining == 0 && checksum == sent.crc32;
    result.evm = sent.modem.constellation.error_vector_magnitude(result.points);
    return result;
}

}  // namespace

OfdmReception receive_ofdm(const Device& device, Recording& recording,
                           const OfdmReceiveOptions& options) {
    const RecordingInfo& info = recording.info();
    const std::optional<OfdmTransmission> stated =
        options.packet_layout ? std::nullopt : std::optional{OfdmTransmission::read(info)};
    if (!info.format.is_complex || info.channels != 1) {
        throw FileError(quote(info.name) + " must hold one channel of complex samples");
    }
    if (options.output != nullptr) {
        jobs::protect_inputs(options.output->path(), info.files);
    }
    return stated && !stated->packets ? receive_symbols(device, recording, options, *stated)
                                      : jobs::receive_packets(device, recording, options, stated);
}

}  // namespace twiddle
