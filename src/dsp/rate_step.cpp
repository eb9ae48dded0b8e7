#include "dsp/rate_step.hpp"

#include <algorithm>
#include <utility>

namespace twiddle::detail {

RateStream::RateStream(std::unique_ptr<RateStep> step, const pipeline::Target& target)
    : step_(std::move(step)),
      framer_(geometry().framing, geometry().input_bytes, static_cast<std::size_t>(geometry().lead),
              target.backend, target.queue) {}

std::uint64_t RateStream::samples(std::size_t more_bytes) const {
    return framer_.end(more_bytes) - static_cast<std::uint64_t>(geometry().lead);
}

std::size_t RateStream::outputs_from(std::size_t bytes) const {
    const std::uint64_t total = step_->outputs_of(geometry().framing.frames_in(framer_.end(bytes)));
    return std::max(total, written_) - written_;
}

std::size_t RateStream::push(const std::byte* data, std::size_t bytes, std::byte* output) {
    std::size_t count = 0;
    framer_.push(data, bytes, [&](const pipeline::StoredPiece& piece, pipeline::Frames frames) {
        count +=
            write(piece, step_->outputs_of(frames.end()), output + count * geometry().output_bytes);
    });
    return count;
}

std::size_t RateStream::flush(std::uint64_t total, std::byte* output) {
    return write(framer_.held(), total, output);
}

std::size_t RateStream::write(const pipeline::StoredPiece& piece, std::uint64_t total,
                              std::byte* output) {
    if (total <= written_) {
        return 0;
    }
    step_->run(piece, written_, total, output);
    return total - std::exchange(written_, total);
}

void RateStream::reset() {
    framer_.reset();
    written_ = 0;
}

}  // namespace twiddle::detail
