#include "pipeline/framing.hpp"

#include <algorithm>
#include <utility>

#include "core/sizes.hpp"

namespace twiddle::pipeline {

Framer::Framer(Framing framing, std::size_t sample_bytes, std::size_t lead,
               detail::Backend& backend, detail::Queue& queue, std::size_t rows)
    : framing_(framing),
      sample_bytes_(sample_bytes),
      lead_(lead),
      queue_(queue),
      rows_(rows),
      capacity_(sample_bytes *
                std::max(2 * framing.size, 256 * detail::kibibyte / sample_bytes / rows)),
      seam_(backend.allocate(detail::checked_product(capacity_, rows))),
      spare_seam_(backend.allocate(capacity_ * rows)) {}

void Framer::push(const std::byte* data, std::size_t bytes, const Consume& consume) {
    // A piece whose samples are not aligned in memory goes through the seam buffer whole.
    const bool aligned = reinterpret_cast<std::uintptr_t>(data) % alignment() == misalignment();
    std::size_t taken = 0;
    const auto pass_gap = [&] {
        const std::size_t count = std::min(gap_, bytes - taken);
        gap_ -= count;
        taken += count;
    };
    const auto rest_is_in_place = [&] { return aligned && held_ <= taken && taken < bytes; };
    for (pass_gap(); taken < bytes && !rest_is_in_place(); pass_gap()) {
        const std::size_t count =
            std::min(bytes - taken, aligned ? framing_.size * sample_bytes_ : capacity_ - held_);
        queue_.copy_rows(seam_.get() + held_, capacity_, data + taken, bytes, count, rows_);
        taken += count;
        held_ += count;
        const std::byte* const unused = advance(seam_.get(), held_, capacity_, consume);
        if (unused != seam_.get() && !rest_is_in_place()) {
            std::swap(seam_, spare_seam_);
            queue_.copy_rows(seam_.get(), capacity_, unused, capacity_, held_, rows_);
        }
    }
    if (taken < bytes) {
        const std::size_t first = taken - held_;
        const std::byte* const unused = advance(data + first, bytes - first, bytes, consume);
        queue_.copy_rows(seam_.get(), capacity_, unused, bytes, held_, rows_);
    }
}

const std::byte* Framer::advance(const std::byte* data, std::size_t bytes, std::size_t pitch,
                                 const Consume& consume) {
    const StoredPiece piece = piece_at(data, bytes, pitch);
    const std::uint64_t total = framing_.frames_in(static_cast<std::uint64_t>(piece.end));
    if (total > frames_) {
        consume(piece, {frames_, total - frames_});
        frames_ = total;
    }
    const std::size_t to_next = (begin() - static_cast<std::uint64_t>(piece.begin)) * sample_bytes_;
    const std::size_t used = std::min(to_next, bytes);
    held_ = bytes - used;
    gap_ = to_next - used;
    return data + used;
}

void Framer::reset() {
    held_ = 0;
    gap_ = 0;
    frames_ = 0;
}

std::uint64_t Framer::begin() const {
    return std::max<std::uint64_t>(frames_ * framing_.hop, lead_);
}

StoredPiece Framer::piece_at(const std::byte* data, std::size_t bytes, std::size_t pitch) const {
    return {data, static_cast<std::int64_t>(begin()),
            static_cast<std::int64_t>(begin() + bytes / sample_bytes_), pitch / sample_bytes_};
}

}  // namespace twiddle::pipeline
