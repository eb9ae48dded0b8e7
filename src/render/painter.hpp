// From the particles to an image.
#pragma once

#include "render/transformer.hpp"

namespace twiddle::render {

class Painter {
public:
    /// A hybrid one deposits level 0 in real space, and averages the rest over each pixel.
    Painter(Kernel kernel, bool is_hybrid, Scene& scene, Transformer& transformer,
            Workshop& workshop);

    /// Queues the column density, into the device's memory.
    void paint(const Camera& camera, bool weighted, double* pixels);

private:
    void add(Shot shot, const Canvas& canvas);
    void add_layer(const Sheet& sheet, const Layer& layer, const Canvas& canvas);
    void blur(const Camera& camera, const Canvas& canvas, const double* sharp, double* pixels);

    Scene& scene_;
    Transformer& transformer_;
    Workshop& workshop_;
    detail::Memory masses_;  // null unless it is hybrid
};

}  // namespace twiddle::render
