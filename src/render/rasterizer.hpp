// From the particles to an image.
#pragma once

#include "render/transformer.hpp"

namespace twiddle::render {

class Rasterizer {
public:
    /// A hybrid one deposits level 0 in real space, and averages the rest over each pixel.
    Rasterizer(Kernel kernel, bool is_hybrid, Scene& scene, Transformer& transformer,
               Workspace& workspace);

    /// Queues the column density, into the device's memory.
    void rasterize(const Camera& camera, double* pixels);
    /// Queues the two images of a weighted mean, of a projection or of a slice. Whatever the
    /// method, they are summed in real space, for the reason that footprint.hpp gives. For the
    /// density alone, `values` and `weighted` are null.
    void rasterize_weighted(const Camera& camera, bool is_slice, const float* values,
                            double* density, double* weighted);

private:
    /// The camera's pixels, and a margin on each side.
    Canvas clear_canvas(Workspace::BufferId id, const Camera& camera, int margin);
    void add(RenderPass pass, const Canvas& canvas);
    void add_layer(const HalfSpectrum& spectrum, const Layer& layer, const Canvas& canvas);
    /// Turns sums into column densities, and applies a beam that reaches `beam_side` pixels.
    void finish(const Camera& camera, const Canvas& canvas, bool is_periodic, int beam_side,
                double* pixels);
    void blur(const Camera& camera, const Canvas& canvas, int side, const double* sharp,
              double* pixels);

    Kernel kernel_;
    Scene& scene_;
    Transformer& transformer_;
    Workspace& workspace_;
    detail::Memory masses_;  // null unless it is hybrid
};

}  // namespace twiddle::render
