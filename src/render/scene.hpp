// The particles on the device, and their sorting for one view.
#pragma once

#include "render/workspace.hpp"

namespace twiddle::render {

/// One pass over the particles.
struct RenderPass {
    Camera camera;
    int width;  ///< in pixels, with a beam's margins
    int height;
    Edges edges;
    const Scheme* scheme;  ///< null for the direct sum
    bool deposits = false;
    double shift_x = 0;
    double shift_y = 0;
};

/// It is valid until the scene's next sort.
struct SortedSplats {
    Plan plan;
    Splats splats;
    const BinOffsets* offsets;

    [[nodiscard]] Splats in_bins(int first, int end) const {
        return splats.part(offsets->starts[first], offsets->starts[end] - offsets->starts[first]);
    }
    [[nodiscard]] bool is_empty(const Layer& layer) const {
        const Level& last = plan.levels[layer.end_level - 1];
        return in_bins(plan.levels[layer.first_level].first_bin, last.first_bin + last.intervals)
                   .count == 0;
    }
};

/// What a weighted map shows. It is valid until the scene's next call of `values`.
struct Values {
    /// Each particle's distance from `value_origin`, as a fraction of the range.
    const float* fractions;
    double lowest;  ///< of all shares, or a bound
    double highest;
};

class Scene {
public:
    Scene(const Particles& particles, Kernel kernel, Workspace& workspace);

    /// It waits for the device, to learn which bins hold particles.
    SortedSplats sort(const RenderPass& pass);

    [[nodiscard]] std::size_t size() const { return count_; }
    [[nodiscard]] const Point* points() const { return detail::as<Point>(points_); }
    /// Throws ArgumentError if the particles lack what it needs.
    [[nodiscard]] Values values(Weight weight, const Camera& camera);

    /// What a splat's mass of 1 stands for.
    [[nodiscard]] double mass_unit() const { return mass_unit_; }
    [[nodiscard]] double largest_support() const { return support_unit_; }
    /// The largest support in this camera's pixels. Throws ArgumentError if it is past the limit.
    [[nodiscard]] double checked_support(const Camera& camera) const;
    /// The lowest column density that a particle has, as a mean over its own disc and this much
    /// more area. It is a lower bound, and is known only if the particles have values or
    /// velocities.
    [[nodiscard]] double faintest_column(double more_area) const;

private:
    void upload_values(const Particles& particles);
    void upload_velocities(const Particles& particles);
    void find_faintest(const Particles& particles);

    Workspace& workspace_;
    std::size_t count_;
    double mass_unit_ = 0;
    double support_unit_ = 0;
    std::optional<std::pair<double, double>> value_range_;
    std::optional<double> velocity_unit_;  // the largest component of any velocity
    double least_mass_ = 0;                // of those that have any
    double area_per_mass_ = 0;             // the most
    detail::Memory points_;
    detail::Memory values_;
    detail::Memory velocities_;
    detail::Memory keys_;
    detail::Memory splats_;
    detail::Memory levels_;
    detail::Memory offsets_;
    detail::Memory host_offsets_;
};

}  // namespace twiddle::render
