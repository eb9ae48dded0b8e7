#pragma once

/// @file
/// Reads NumPy's .npy files, and makes the header for writing one. Link with `twiddle::io`.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "twiddle/shape.hpp"

namespace twiddle {

/// The type of an array's elements, in NumPy's terms.
struct NpyType {
    char kind = 'f';        ///< NumPy's letter for the kind of number: b, i, u, f or c.
    std::size_t bytes = 4;  ///< The size of an element, with both parts if it is complex.
    bool big_endian = false;

    [[nodiscard]] bool is_complex() const { return kind == 'c'; }
    /// Returns true if NumPy transforms this type in single precision.
    [[nodiscard]] bool is_single() const {
        return (kind == 'f' && bytes <= 4) || (kind == 'c' && bytes == 8);
    }
};

/// Reads an array of numbers from a .npy file. It accepts format versions 1 to 3, either byte
/// order, and C or Fortran order.
class NpyFile {
public:
    /// The limit on the size of an array in Fortran order, which has to be held in memory.
    static constexpr std::size_t max_fortran_bytes = std::size_t{1} << 32;

    /// Opens the file. Throws `FileError` if it is not an array of numbers, or is shorter than its
    /// header says.
    explicit NpyFile(const std::filesystem::path& path);
    NpyFile(const NpyFile&) = delete;
    NpyFile& operator=(const NpyFile&) = delete;
    NpyFile(NpyFile&& other) noexcept;
    NpyFile& operator=(NpyFile&& other) noexcept;
    ~NpyFile();

    [[nodiscard]] const Shape& shape() const;
    [[nodiscard]] const NpyType& type() const;

    /// Fills `numbers` with the elements from index `first` on, in row-major order and with no
    /// scaling. A complex element gives two numbers. Throws `ArgumentError` if that would read past
    /// the end of the array.
    void read(std::uint64_t first, std::span<float> numbers) const;
    /// Reads elements as doubles, in the same way as floats.
    void read(std::uint64_t first, std::span<double> numbers) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Returns the header to write before the elements of a row-major array. Its length does not depend
/// on the shape, so it can be rewritten once the shape is known.
std::string npy_header(const NpyType& type, const Shape& shape);

}  // namespace twiddle
