// Results that are slow to make, kept from one run to the next.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "core/sizes.hpp"

namespace twiddle::detail {

/// The files in $XDG_CACHE_HOME/twiddle, or else in ~/.cache/twiddle. Threads and processes may
/// share them. A folder that is missing, read-only or open to other users is no error: values are
/// then not found, or not kept.
class DiskCache {
public:
    /// Beyond `capacity` bytes, the entries that were used longest ago are removed.
    explicit DiskCache(std::size_t capacity = 256 * mebibyte) : capacity_(capacity) {}

    /// The value that was stored under exactly this key, if it is still there and undamaged.
    [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
    void store(std::string_view key, std::string_view value) const;

private:
    std::size_t capacity_;
};

}  // namespace twiddle::detail
