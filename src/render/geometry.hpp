// Projects a particle's position in space into a view.
#pragma once

#include <cmath>
#include <cstddef>
#include <numbers>

#include "twiddle/camera.hpp"
#include "twiddle/detail/complex.hpp"

namespace twiddle::render {

inline double dot(const Vector3& first, const Vector3& second) {
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2];
}

inline Vector3 cross(const Vector3& first, const Vector3& second) {
    return {first[1] * second[2] - first[2] * second[1],
            first[2] * second[0] - first[0] * second[2],
            first[0] * second[1] - first[1] * second[0]};
}

/// In pixels from the middle of the view.
struct ScreenPosition {
    double x;
    double y;
    bool in_slab;
    double depth;  ///< toward the viewer, in the particles' unit
};

/// All in double, with the centre taken off first, so that a scene far from the origin is as sharp.
class Projection {
public:
    explicit Projection(const Camera& camera)
        : half_depth_(camera.depth ? *camera.depth / 2 : HUGE_VAL) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const double side = camera.box ? (*camera.box)[axis] : 0;
            axes_[axis] = {camera.center[axis],
                           side,
                           camera.box ? 1 / side : 0,
                           camera.rotation.right[axis] / camera.pixel(),
                           camera.rotation.up[axis] / camera.pixel(),
                           camera.rotation.toward[axis]};
        }
    }

    TWIDDLE_INLINE ScreenPosition operator()(const double* position) const {
        double x = 0;
        double y = 0;
        double depth = 0;
        TWIDDLE_UNROLL
        for (int index = 0; index < 3; ++index) {
            const Axis& axis = axes_[index];
            double offset = position[index] - axis.center;
            if (axis.period != 0) {
                offset -= axis.period * std::floor(offset * axis.inverse_period + 0.5);
            }
            x += offset * axis.right;
            y += offset * axis.up;
            depth += offset * axis.toward;
        }
        return {x, y, depth >= -half_depth_ && depth < half_depth_, depth};
    }

private:
    struct Axis {
        double center;
        double period;
        double inverse_period;
        double right;
        double up;
        double toward;
    };

    Axis axes_[3]{};
    double half_depth_;
};

/// The standard deviation of the beam, in pixels.
inline double beam_deviation(const Camera& camera) {
    return camera.beam / std::sqrt(8 * std::numbers::ln2) / camera.pixel();
}

/// The pixels beyond each edge that the beam draws on. It leaves out 6e-7 of itself.
inline double beam_margin(const Camera& camera) {
    return camera.beam > 0 ? std::ceil(5 * beam_deviation(camera)) : 0;
}

/// The wave number of a row of a transform, as numpy.fft.fftfreq has it.
TWIDDLE_INLINE int wave_number(int row, int rows) {
    return 2 * row < rows ? row : row - rows;
}

}  // namespace twiddle::render
