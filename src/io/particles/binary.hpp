// Numbers in binary files of either byte order.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/sizes.hpp"
#include "io/npy_array.hpp"
#include "math/samples.hpp"
#include "twiddle/particles.hpp"

namespace twiddle::io {

struct BinaryFile {
    template <class T>
    [[nodiscard]] T get(std::uint64_t offset) const {
        std::byte bytes[sizeof(T)];
        source.read_exactly(offset, bytes);
        T value;
        detail::copy_number<sizeof(T)>(&value, bytes, big_endian);
        return value;
    }

    /// `count` floats of `bytes` each, `stride` apart.
    [[nodiscard]] std::vector<double> floats(std::uint64_t offset, std::size_t count,
                                             std::size_t bytes, std::size_t stride) const {
        constexpr std::size_t each = 1 << 14;
        std::vector<double> numbers(count);
        std::vector<std::byte> piece;
        for (std::size_t first = 0; first < count; first += each) {
            const std::size_t size = std::min(each, count - first);
            piece.resize((size - 1) * stride + bytes);
            source.read_exactly(offset + first * stride, piece);
            convert_numbers({'f', bytes, big_endian}, piece.data(), stride,
                            std::span{numbers}.subspan(first, size));
        }
        return numbers;
    }

    [[nodiscard]] std::vector<Vector3> vectors(std::uint64_t offset, std::size_t count,
                                               std::size_t bytes, std::size_t stride) const {
        std::vector<Vector3> result(count);
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const std::vector<double> parts = floats(offset + axis * bytes, count, bytes, stride);
            for (std::size_t index = 0; index < count; ++index) {
                result[index][axis] = parts[index];
            }
        }
        return result;
    }

    Source& source;
    bool big_endian;
};

}  // namespace twiddle::io
