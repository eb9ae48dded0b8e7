#include "jobs/ofdm/receive_packets.hpp"

#include <algorithm>
#include <cmath>

#include "jobs/ofdm/assembler.hpp"

namespace twiddle::jobs {
namespace {

using Sample = Modem::Sample;

/// The means of what was measured in the packets whose headers were good, and some of their points.
class Measurements {
public:
    static constexpr std::size_t packet_points = 8192;

    void add(const Packet& packet) {
        if (packet.status != PacketStatus::ok && packet.status != PacketStatus::bad_check) {
            return;
        }
        const auto samples = static_cast<double>(packet.samples);
        samples_ += samples;
        noise_ += samples * std::pow(10, -packet.snr / 10);
        error_ += samples * packet.evm * packet.evm;
        offset_ += samples * packet.offset;
        clock_offset_ += samples * packet.clock_offset;
        swapped_iq_ = packet.swapped_iq;
        end_ = packet.start + packet.samples;
        std::ranges::for_each(packet.points, [&](Sample point) { keep(point); });
    }

    void report(OfdmReception& result) {
        PacketReport& report = result.packets.value();
        result.unused_samples = report.samples - std::min(end_, report.samples);
        if (samples_ > 0) {
            report.snr = -10 * std::log10(noise_ / samples_);
            report.offset = offset_ / samples_;
            report.clock_offset = clock_offset_ / samples_;
            report.swapped_iq = swapped_iq_;
            result.evm = std::sqrt(error_ / samples_);
            result.points = std::move(points_);
        }
    }

private:
    /// Every other point is dropped when there are too many.
    void keep(Sample point) {
        constexpr std::size_t most = 1 << 16;
        if (seen_++ % step_ == 0) {
            points_.push_back(point);
        }
        if (points_.size() == most) {
            std::size_t index = 0;
            std::erase_if(points_, [&](Sample) { return index++ % 2 != 0; });
            step_ *= 2;
        }
    }

    double samples_ = 0;
    double noise_ = 0;
    double error_ = 0;
    double offset_ = 0;
    double clock_offset_ = 0;
    bool swapped_iq_ = false;
    std::uint64_t end_ = 0;
    std::vector<Sample> points_;
    std::uint64_t seen_ = 0;
    std::uint64_t step_ = 1;
};

}  // namespace

OfdmReception receive_packets(const Device& device, Recording& recording,
                              const OfdmReceiveOptions& options,
                              const std::optional<OfdmTransmission>& stated) {
    const RecordingInfo& info = recording.info();
    OfdmReception result;
    result.sent = stated ? *stated : OfdmTransmission{{options.packet_layout.value()}};
    PacketReport& report = result.packets.emplace();
    // When `progress` ends the reading, the packets that have come are still handed on.
    bool goes_on = true;
    bool is_wanted = true;
    Assembler assembler{[&](std::span<const std::uint8_t> bytes) {
                            if (options.output != nullptr) {
                                options.output->write(std::as_bytes(bytes));
                            }
                            is_wanted =
                                is_wanted && (!options.on_payload || options.on_payload(bytes));
                        },
                        report};
    Measurements measurements;
    const auto take = [&](const std::vector<Packet>& packets) {
        for (const Packet& packet : packets) {
            measurements.add(packet);
            assembler.add(packet);
        }
    };
    PacketReceiver receiver{
        device,
        {result.sent.modem.layout, info.sample_rate.value_or(1), Measurements::packet_points}};
    std::vector<float> numbers;
    // A stream may have no end, so it is left once the payload is whole.
    const auto is_done = [&] { return !info.samples && assembler.is_whole(); };
    while (goes_on && !is_done() && recording.append_next(numbers, std::chrono::milliseconds{50})) {
        take(receiver.push({reinterpret_cast<const Sample*>(numbers.data()), numbers.size() / 2}));
        report.samples += numbers.size() / 2;
        numbers.clear();
        goes_on = is_wanted && (!options.progress || options.progress(report.samples));
    }
    if (!is_done()) {
        take(receiver.finish());
    }
    assembler.finish(stated && goes_on ? std::optional{stated->payload_bytes} : std::nullopt);
    measurements.report(result);
    result.intact = assembler.is_whole();
    if (const std::optional<PacketHeader>& header = assembler.first_header()) {
        result.sent.modem.constellation = header->constellation;
        result.sent.packets = {header->code_rate, header->packet_bytes};
        result.sent.payload_bytes = assembler.bytes();
        result.sent.crc32 = result.intact ? assembler.checksum() : result.sent.crc32;
    } else if (stated) {
        report.lost = stated->packet_count();
        report.lost_ranges = {{0, report.lost, 0, stated->payload_bytes}};
    }
    return result;
}

}  // namespace twiddle::jobs
