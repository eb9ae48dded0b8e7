// Sources whose bytes are made from those of another.
#pragma once

#include <functional>

#include "io/source.hpp"

namespace twiddle::io {

/// Turns units of one size into as many of another. Threads may call it at the same time.
struct Recoding {
    std::size_t in_bytes;
    std::size_t out_bytes;
    std::function<void(std::span<const std::byte> in, std::span<std::byte> out)> convert;
};

/// It is seekable if the source is. A last, unfinished unit is dropped.
std::unique_ptr<Source> recode(std::unique_ptr<Source> source, Recoding recoding);

}  // namespace twiddle::io
