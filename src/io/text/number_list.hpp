#pragma once

#include <complex>
#include <filesystem>
#include <vector>

namespace twiddle::io {

/// The numbers of a text file that is one list of them, as programs print a filter's taps: in one
/// row or one column, between brackets, on lines that end in commas, or after GNU Radio's "taps,".
/// It gives none for any other file, which may then be a table.
std::vector<std::complex<double>> read_number_list(const std::filesystem::path& path);

}  // namespace twiddle::io
