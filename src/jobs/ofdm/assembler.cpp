#include "jobs/ofdm/assembler.hpp"

#include <algorithm>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "twiddle/checksum.hpp"

namespace twiddle::jobs {
namespace {

constexpr std::uint64_t max_waiting_bytes = std::uint64_t{1} << 28;
constexpr std::uint64_t entry_bytes = 128;  // that a waiting packet costs besides its own
constexpr std::size_t max_checksums = std::size_t{1} << 16;
constexpr std::uint64_t max_zeros = std::uint64_t{1} << 30;

std::uint64_t end_of(const PacketHeader& header) {
    return header.number * std::uint64_t{header.packet_bytes} + header.length;
}

}  // namespace

bool Assembler::belongs(const PacketHeader& header) const {
    const auto contradicts = [&](const std::optional<PacketHeader>& known) {
        return known && (header.packet_bytes != known->packet_bytes ||
                         (header.number == known->number && header.crc32 != known->crc32) ||
                         (header.number > known->number && known->is_last) ||
                         (header.number < known->number && header.is_last));
    };
    const auto seen = checksums_.find(header.number);
    return !contradicts(first_) && !contradicts(last_) &&
           (seen == checksums_.end() || seen->second == header.crc32);
}

void Assembler::add(const Packet& packet) {
    const PacketHeader& header = packet.header;
    const bool is_good = packet.status == PacketStatus::ok;
    report_.damaged += is_good ? 0 : 1;
    if (header.packet_bytes == 0) {
        return;  // It has no header.
    }
    if (!belongs(header)) {
        report_.foreign += is_good ? 1 : 0;
        return;
    }
    first_ = first_.value_or(header);
    last_ = header.is_last ? header : last_;
    if (checksums_.size() < max_checksums) {
        checksums_.emplace(header.number, header.crc32);
    }
    known_end_ = std::max(known_end_, end_of(header));
    if (is_good && header.number >= next_ && waiting_.emplace(header.number, packet.bytes).second) {
        ++report_.received;
        waiting_bytes_ += packet.bytes.size() + entry_bytes;
    }
    write_ready();
    while (waiting_bytes_ > max_waiting_bytes) {
        skip_to(waiting_.begin()->first * std::uint64_t{first_->packet_bytes});
        write_ready();
    }
}

void Assembler::write(std::span<const std::uint8_t> bytes) {
    written_ += bytes.size();
    checksum_ = crc32(bytes, checksum_);
    write_(bytes);
}

void Assembler::write_ready() {
    for (; !waiting_.empty() && waiting_.begin()->first == next_; ++next_) {
        const auto entry = waiting_.extract(waiting_.begin());
        waiting_bytes_ -= entry.mapped().size() + entry_bytes;
        write(entry.mapped());
    }
}

void Assembler::skip_to(std::uint64_t end) {
    if (zeros_ += end - written_; zeros_ > max_zeros) {
        throw FileError(detail::concat("over ", max_zeros,
                                       " bytes of the payload are lost; record more of it"));
    }
    const std::uint64_t packets = detail::divide_up(end - written_, first_->packet_bytes);
    report_.lost_ranges.push_back({next_, packets, written_, end - written_});
    report_.lost += packets;
    next_ += packets;
    const std::vector<std::uint8_t> zeros(PacketOptions::max_bytes);
    while (written_ < end) {
        write(std::span{zeros}.first(std::min(zeros.size(), end - written_)));
    }
}

void Assembler::finish(std::optional<std::uint64_t> stated_bytes) {
    report_.length_is_known = last_ || stated_bytes;
    if (!first_) {
        return;
    }
    while (!waiting_.empty()) {
        skip_to(waiting_.begin()->first * std::uint64_t{first_->packet_bytes});
        write_ready();
    }
    const std::uint64_t end =
        last_ ? end_of(*last_) : std::max(known_end_, stated_bytes.value_or(0));
    if (end > written_) {
        skip_to(end);
    }
}

bool Assembler::is_whole() const {
    return last_ && next_ > last_->number && zeros_ == 0 && checksum_ == last_->crc32;
}

}  // namespace twiddle::jobs
