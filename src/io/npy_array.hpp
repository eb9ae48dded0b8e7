#pragma once

#include <memory>

#include "io/source.hpp"
#include "twiddle/npy.hpp"

namespace twiddle::io {

/// A .npy file, with its elements as they are stored but in row-major order.
struct NpyArray {
    explicit NpyArray(std::unique_ptr<Source> file);

    NpyType type;
    Shape shape;
    std::unique_ptr<Source> elements;
};

}  // namespace twiddle::io
