#include <array>
#include <cmath>

#include "core/cpu_backend.hpp"
#include "core/exclusive.hpp"
#include "modem/packets/decoder.hpp"
#include "modem/receiver/packet_stream.hpp"

namespace twiddle {

using packets::Sample;

std::string_view to_string(PacketStatus status) {
    constexpr auto names =
        std::to_array<std::string_view>({"ok", "bad-check", "bad-header", "cut-short"});
    return names.at(static_cast<std::size_t>(status));
}

struct PacketReceiver::State {
    static constexpr const char* name = "PacketReceiver";

    State(const Device& device, const PacketReceiverOptions& options)
        : cpu(device.is_gpu() ? Device::cpu() : device), decoder(device, options, pool().size()) {}

    [[nodiscard]] detail::ThreadPool& pool() const { return detail::pool_of(*cpu.backend()); }

    std::atomic_flag busy;
    Device cpu;
    packets::Decoder decoder;
    modem::PacketStream<packets::Decoder> stream{decoder, pool()};
    modem::FinitePieces pieces{pool()};
};

PacketReceiver::PacketReceiver(const Device& device, const PacketReceiverOptions& options) {
    if (!std::isfinite(options.sample_rate) || options.sample_rate <= 0) {
        throw ArgumentError("`sample_rate` must be finite and more than zero");
    }
    state_ = std::make_unique<State>(device, options);
}

PacketReceiver::PacketReceiver(PacketReceiver&& other) noexcept = default;
PacketReceiver& PacketReceiver::operator=(PacketReceiver&& other) noexcept = default;
PacketReceiver::~PacketReceiver() = default;

std::vector<Packet> PacketReceiver::push(std::span<const Sample> samples) {
    const detail::Exclusive state{state_};
    std::vector<Packet> found;
    state->pieces.for_each(samples,
                           [&](std::span<const Sample> piece) { state->stream.add(piece, found); });
    return found;
}

std::vector<Packet> PacketReceiver::finish() {
    const detail::Exclusive state{state_};
    std::vector<Packet> found;
    state->stream.finish(found);
    state->stream = {state->decoder, state->pool()};
    return found;
}

}  // namespace twiddle
