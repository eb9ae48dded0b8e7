#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "twiddle/ofdm_file.hpp"

namespace twiddle::jobs {

/// Puts the packets of one payload in order. They may come in any order, and more than once.
class Assembler {
public:
    using Write = std::function<void(std::span<const std::uint8_t> bytes)>;

    /// It fills the counts and the lost ranges of `report`.
    Assembler(Write write, PacketReport& report) : write_(std::move(write)), report_(report) {}

    void add(const Packet& packet);
    /// Gives up on the packets that have not come. `stated_bytes` is the payload's length, in case
    /// its last packet is among those.
    void finish(std::optional<std::uint64_t> stated_bytes);

    /// Whether all of the payload has been written, and has the checksum that was sent.
    [[nodiscard]] bool is_whole() const;
    /// The first good header.
    [[nodiscard]] const std::optional<PacketHeader>& first_header() const { return first_; }
    [[nodiscard]] std::uint64_t bytes() const { return written_; }
    [[nodiscard]] std::uint32_t checksum() const { return checksum_; }

private:
    [[nodiscard]] bool belongs(const PacketHeader& header) const;
    void write(std::span<const std::uint8_t> bytes);
    void write_ready();
    /// Writes zeros for the packets up to this byte.
    void skip_to(std::uint64_t end);

    Write write_;
    PacketReport& report_;
    std::optional<PacketHeader> first_;
    std::optional<PacketHeader> last_;
    std::map<std::uint32_t, std::vector<std::uint8_t>> waiting_;  // by number
    std::map<std::uint32_t, std::uint32_t> checksums_;  // of the first packets to come, by number
    std::uint64_t waiting_bytes_ = 0;
    std::uint64_t next_ = 0;       // the number of the next packet to write
    std::uint64_t known_end_ = 0;  // of the furthest packet whose header was good
    std::uint64_t written_ = 0;
    std::uint64_t zeros_ = 0;
    std::uint32_t checksum_ = 0;
};

}  // namespace twiddle::jobs
