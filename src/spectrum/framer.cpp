#include "spectrum/framer.hpp"

#include <algorithm>
#include <utility>

#include "core/sizes.hpp"

namespace twiddle::detail {

Framer::Framer(const SpectrumSetup& setup, Backend& backend, Queue& queue, SpectrumEngine& engine,
               ProductStore* store)
    : setup_(setup),
      queue_(queue),
      engine_(engine),
      store_(store),
      frame_bytes_(setup.size * setup.sample_bytes),
      capacity_(std::max(2 * frame_bytes_, 256 * kibibyte)),
      seam_(backend.allocate(capacity_)),
      spare_seam_(backend.allocate(capacity_)) {}

void Framer::push(const std::byte* data, std::size_t bytes) {
    // A piece whose samples are not aligned in memory goes through the seam buffer whole.
    const bool aligned =
        reinterpret_cast<std::uintptr_t>(data) % setup_.sample_bytes == partial_bytes();
    std::size_t taken = 0;
    while (taken < bytes) {
        if (aligned && held_ <= taken) {
            const std::size_t frame_start = taken - held_;
            consume(data + frame_start, bytes - frame_start);
            return;
        }
        const std::size_t count =
            std::min(bytes - taken, aligned ? frame_bytes_ : capacity_ - held_);
        queue_.copy(seam_.get() + held_, data + taken, count);
        taken += count;
        held_ += count;
        if (held_ >= frame_bytes_) {
            std::swap(seam_, spare_seam_);
            consume(spare_seam_.get(), held_);
        }
    }
}

void Framer::consume(const std::byte* data, std::size_t bytes) {
    const std::uint64_t frames = setup_.frames_in(bytes / setup_.sample_bytes);
    accumulate(data, frames);
    const std::size_t used = frames * setup_.hop * setup_.sample_bytes;
    held_ = bytes - used;
    queue_.copy(seam_.get(), data + used, held_);
}

void Framer::accumulate(const std::byte* samples, std::uint64_t count) {
    const Frames all{samples, count, store_, frames_};
    while (frames_ < all.first_slot + count) {
        if (store_ != nullptr && frames_ >= store_->capacity()) {
            engine_.settle();
            store_->make_room(frames_);
        }
        const Frames part = all.part(setup_, frames_ - all.first_slot,
                                     store_ != nullptr ? store_->capacity() - frames_ : count);
        engine_.accumulate(part);
        frames_ += part.count;
    }
}

void Framer::reset() {
    held_ = 0;
    frames_ = 0;
}

std::uint64_t Framer::unused_samples() const {
    return held_ / setup_.sample_bytes - (frames_ != 0 ? setup_.size - setup_.hop : 0);
}

}  // namespace twiddle::detail
