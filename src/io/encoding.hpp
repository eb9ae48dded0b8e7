#pragma once

#include <string>
#include <string_view>

namespace twiddle::io {

/// A text file's bytes as UTF-8, from UTF-8, UTF-16 or Latin-1, without any byte-order mark.
std::string to_utf8(std::string_view bytes);

}  // namespace twiddle::io
