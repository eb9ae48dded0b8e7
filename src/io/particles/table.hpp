// Particles from named columns, whatever holds them.
#pragma once

#include <functional>
#include <span>

#include "io/particles/part.hpp"

namespace twiddle::io {

using Columns = std::vector<std::vector<double>>;

struct Table {
    /// The share's rows of some columns, and how many rows there are in all.
    using Rows = std::pair<Columns, std::size_t>;

    std::string format;
    std::vector<std::string> names;
    std::function<Rows(std::span<const std::size_t> columns)> read;
    bool has_own_names = true;
    std::vector<std::string> units{};  ///< the row under the names, if there is one
};

Part read_table(const Table& table, const std::string& name, const SnapshotOptions& options);

}  // namespace twiddle::io
