#pragma once

#include <memory>

#include "io/source.hpp"
#include "twiddle/npy.hpp"

namespace twiddle::io {

struct NpyField {
    std::string name;
    NpyType type;
    std::size_t offset;
};

/// A .npy file, with its elements as they are stored but in row-major order.
struct NpyArray {
    enum class Records : std::uint8_t { refused, allowed };

    explicit NpyArray(std::unique_ptr<Source> file, Records records = Records::refused);

    NpyType type;
    std::vector<NpyField> fields;  ///< the real numbers of a structured array, whose kind is 'V'
    Shape shape;
    std::unique_ptr<Source> elements;
};

/// Real numbers of a stored type, `stride` bytes apart.
void convert_numbers(const NpyType& type, const std::byte* stored, std::size_t stride,
                     std::span<double> numbers);

}  // namespace twiddle::io
