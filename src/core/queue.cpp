#include "core/queue.hpp"

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::detail {

void Queue::copy_rows(std::byte* target, std::size_t target_pitch, const std::byte* source,
                      std::size_t source_pitch, std::size_t bytes, std::size_t rows) {
    for (std::size_t row = 0; row < rows && bytes != 0; ++row) {
        copy(target + row * target_pitch, source + row * source_pitch, bytes);
    }
}

void refuse_capture(const Queue& queue, const char* what) {
    if (queue.capturing()) {
        throw StateError(concat(what,
                                " cannot be captured into a CUDA graph, since a replay would not "
                                "count its frames; call it on the stream after each launch"));
    }
}

}  // namespace twiddle::detail
