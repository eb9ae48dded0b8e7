#include "wifi/pcap.hpp"

#include <pcap/pcap.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <new>

namespace twiddle::cli {
namespace {

/// A number, with its lowest byte first.
std::string bytes_of(std::uint64_t number, std::size_t count) {
    std::string bytes;
    for (std::size_t index = 0; index < count; ++index) {
        bytes += static_cast<char>(number >> 8 * index);
    }
    return bytes;
}

std::uint64_t microseconds(double seconds) {
    return static_cast<std::uint64_t>(std::llround(1e6 * std::clamp(seconds, 0.0, 4e9)));
}

/// Its fields must be added in the order of their numbers.
class Radiotap {
public:
    enum Field : std::uint8_t {
        timer = 0,
        flags = 1,
        rate = 2,
        channel = 3,
        mcs = 19,
        aggregate = 20
    };

    void add(Field field, std::size_t alignment, const std::string& bytes) {
        present_ |= 1U << field;
        fields_.resize((fields_.size() + alignment - 1) / alignment * alignment);
        fields_ += bytes;
    }

    [[nodiscard]] std::string bytes() const {
        constexpr std::size_t header_bytes = 8;
        return bytes_of(0, 2) + bytes_of(header_bytes + fields_.size(), 2) + bytes_of(present_, 4) +
               fields_;
    }

private:
    unsigned present_ = 0;
    std::string fields_;
};

std::string radiotap(const WifiFrame& frame, double time, bool knows_center) {
    constexpr unsigned ends_in_check = 0x10;
    constexpr unsigned failed_check = 0x40;
    constexpr unsigned ofdm = 0x40;
    constexpr unsigned in_2_ghz = 0x80;
    constexpr unsigned in_5_ghz = 0x100;
    // The bandwidth, the index, the guard interval, the format, the code and STBC.
    constexpr unsigned known_of_mcs = 0x3F;
    constexpr unsigned short_guard = 0x04;

    Radiotap header;
    // The timer marks the first bit of the MPDU.
    header.add(Radiotap::timer, 8, bytes_of(microseconds(time + frame.header_seconds), 8));
    header.add(Radiotap::flags, 1,
               bytes_of(ends_in_check | (frame.status == WifiStatus::ok ? 0 : failed_check), 1));
    if (!frame.mcs) {
        header.add(Radiotap::rate, 1,
                   bytes_of(static_cast<std::uint64_t>(std::lround(2 * frame.mbps)), 1));
    }
    if (knows_center && frame.center >= 1e6 && frame.center < 65e9) {
        header.add(Radiotap::channel, 2,
                   bytes_of(static_cast<std::uint64_t>(std::lround(frame.center / 1e6)), 2) +
                       bytes_of(ofdm | (frame.center < 3e9 ? in_2_ghz : in_5_ghz), 2));
    }
    if (frame.mcs) {
        header.add(Radiotap::mcs, 1,
                   bytes_of(known_of_mcs, 1) + bytes_of(frame.short_guard ? short_guard : 0, 1) +
                       bytes_of(*frame.mcs, 1));
    }
    if (frame.subframe) {  // The start tells one A-MPDU from another.
        header.add(Radiotap::aggregate, 4, bytes_of(frame.start, 4) + bytes_of(0, 4));
    }
    return header.bytes();
}

}  // namespace

struct PcapWriter::State {
    State() = default;
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() {
        if (dumper != nullptr) {
            pcap_dump_close(dumper);
        }
        std::free(bytes);
    }

    pcap_dumper_t* dumper = nullptr;
    // The buffer of the dumper's memory stream.
    char* bytes = nullptr;
    std::size_t size = 0;
};

PcapWriter::PcapWriter() : state_(std::make_unique<State>()) {
    constexpr int snapshot_length = 65535;
    const std::unique_ptr<pcap_t, void (*)(pcap_t*)> link{
        pcap_open_dead(DLT_IEEE802_11_RADIO, snapshot_length), pcap_close};
    std::FILE* const stream = link ? open_memstream(&state_->bytes, &state_->size) : nullptr;
    state_->dumper = stream != nullptr ? pcap_dump_fopen(link.get(), stream) : nullptr;
    if (state_->dumper == nullptr) {
        throw std::bad_alloc{};
    }
}

PcapWriter::~PcapWriter() = default;

void PcapWriter::add(const WifiFrame& frame, double origin, double time, bool knows_center) {
    constexpr std::uint64_t million = 1'000'000;
    const std::string packet =
        radiotap(frame, time, knows_center) + std::string(frame.psdu.begin(), frame.psdu.end());
    const std::uint64_t stamp = microseconds(origin) + microseconds(time);
    const auto length = static_cast<bpf_u_int32>(packet.size());
    const pcap_pkthdr header{
        {static_cast<time_t>(stamp / million), static_cast<suseconds_t>(stamp % million)},
        length,
        length};
    pcap_dump(reinterpret_cast<u_char*>(state_->dumper), &header,
              reinterpret_cast<const u_char*>(packet.data()));
}

std::string PcapWriter::take_bytes() {
    std::FILE* const stream = pcap_dump_file(state_->dumper);
    if (pcap_dump_flush(state_->dumper) != 0 || std::ferror(stream) != 0) {
        throw std::bad_alloc{};
    }
    std::string bytes{state_->bytes, state_->size};
    std::fseek(stream, 0, SEEK_SET);
    return bytes;
}

}  // namespace twiddle::cli
