#pragma once

#include <complex>
#include <filesystem>
#include <vector>

namespace twiddle::io {

/// The numbers of a text file that holds them in one row or between brackets, as programs print a
/// filter's taps. It gives none for any other text, which may then be a table.
std::vector<std::complex<double>> read_number_list(const std::filesystem::path& path);

}  // namespace twiddle::io
