// Smoothing radii from a k-d tree.
#include <algorithm>
#include <cmath>
#include <limits>
#include <nanoflann.hpp>

#include "core/cpu_backend.hpp"
#include "twiddle/device.hpp"
#include "twiddle/particles.hpp"

namespace twiddle {
namespace {

using detail::concat;

// NOLINTBEGIN(readability-identifier-naming): the names are nanoflann's

struct Cloud {
    std::span<const Vector3> points;

    [[nodiscard]] std::size_t kdtree_get_point_count() const { return points.size(); }
    [[nodiscard]] double kdtree_get_pt(std::size_t index, std::size_t axis) const {
        return points[index][axis];
    }
    template <class Bounds>
    bool kdtree_get_bbox(Bounds& /*bounds*/) const {
        return false;
    }
};

/// The least squared distances so far, in rising order. In a periodic box each other point counts
/// once, at its nearest copy.
class Nearest {
public:
    using DistanceType = double;
    using IndexType = std::size_t;

    Nearest(std::size_t count, std::span<const Vector3> points, const std::optional<Vector3>& box)
        : squares_(count), points_(points), box_(box) {}

    void start(const Vector3& point) {
        std::ranges::fill(squares_, std::numeric_limits<double>::infinity());
        point_ = point;
        faces_ = 0;
    }
    /// The search goes on beyond some faces of the box, with a bit for each axis.
    void cross(unsigned faces) { faces_ = faces; }

    [[nodiscard]] double worstDist() const { return squares_.back(); }
    [[nodiscard]] static bool full() { return true; }
    static void sort() {}

    /// It ends the search once nothing can be nearer, or many particles in one place would each
    /// visit all the others.
    bool addPoint(double square, std::size_t index) {
        if (square < worstDist() && (!box_ || faces_between(points_[index], *box_) == faces_)) {
            std::size_t place = squares_.size() - 1;
            for (; place > 0 && squares_[place - 1] > square; --place) {
                squares_[place] = squares_[place - 1];
            }
            squares_[place] = square;
        }
        return worstDist() > 0;
    }

private:
    [[nodiscard]] unsigned faces_between(const Vector3& other, const Vector3& box) const {
        unsigned faces = 0;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            faces |= 2 * std::abs(other[axis] - point_[axis]) > box[axis] ? 1U << axis : 0;
        }
        return faces;
    }

    std::vector<double> squares_;
    std::span<const Vector3> points_;
    std::optional<Vector3> box_;
    Vector3 point_{};
    unsigned faces_ = 0;
};

// NOLINTEND(readability-identifier-naming)

using Tree =
    nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Cloud>, Cloud, 3>;

/// Goes on from a point's copies in the boxes around it, as far as its ball reaches into them.
void search_copies(const Tree& tree, const Vector3& point, const Vector3& box, Nearest& nearest) {
    for (unsigned faces = 1; faces < 8; ++faces) {
        Vector3 copy = point;
        double gap_squared = 0;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            if ((faces >> axis & 1) != 0) {
                gap_squared += std::pow(std::min(point[axis], box[axis] - point[axis]), 2);
                copy[axis] += 2 * point[axis] < box[axis] ? box[axis] : -box[axis];
            }
        }
        if (gap_squared < nearest.worstDist()) {
            nearest.cross(faces);
            tree.findNeighbors(nearest, copy.data(), {});
        }
    }
}

/// The order of a Z curve. Neighbours in space are then near in memory.
std::vector<std::uint64_t> curve_order(std::span<const Vector3> points) {
    constexpr int bits = 11;
    constexpr int index_bits = 64 - 3 * bits;
    std::vector<std::uint64_t> order(points.size());
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto [low, high] =
            std::ranges::minmax(points, {}, [&](const Vector3& point) { return point[axis]; });
        const double span = std::max(high[axis] - low[axis], 1e-300);
        for (std::size_t index = 0; index < points.size(); ++index) {
            const auto cell = static_cast<std::uint64_t>((points[index][axis] - low[axis]) / span *
                                                         ((1 << bits) - 1));
            for (std::size_t bit = 0; bit < bits; ++bit) {
                order[index] |= (cell >> bit & 1) << (index_bits + 3 * bit + axis) | index;
            }
        }
    }
    std::ranges::sort(order);
    for (std::uint64_t& entry : order) {
        entry &= (std::uint64_t{1} << index_bits) - 1;
    }
    return order;
}

/// The positions in this order, and inside the box.
std::vector<Vector3> arrange(std::span<const Vector3> positions,
                             const std::vector<std::uint64_t>& order,
                             const std::optional<Vector3>& box) {
    std::vector<Vector3> points(positions.size());
    std::ranges::transform(order, points.begin(), [&](std::uint64_t index) {
        Vector3 point = positions[index];
        for (std::size_t axis = 0; box && axis < 3; ++axis) {
            point[axis] -= (*box)[axis] * std::floor(point[axis] / (*box)[axis]);
        }
        return point;
    });
    return points;
}

void check_input(std::span<const Vector3> positions, const NeighborOptions& options) {
    constexpr std::size_t most_neighbors = 1024;
    if (options.neighbors == 0 || options.neighbors > most_neighbors) {
        throw ArgumentError(concat("the neighbours must be from 1 to ", most_neighbors));
    }
    if (positions.size() > Particles::max_count) {
        throw ArgumentError(concat(positions.size(), " particles are too many; the most is 2^30"));
    }
    for (const double side : options.box.value_or(Vector3{1, 1, 1})) {
        if (!std::isfinite(side) || side <= 0) {
            throw ArgumentError(concat("a periodic box cannot have a side of ", side));
        }
    }
    for (std::size_t index = 0; index < positions.size(); ++index) {
        if (!std::ranges::all_of(positions[index], [](double x) { return std::abs(x) <= 1e150; })) {
            throw ArgumentError(concat("particle ", index, " has a coordinate that is not finite"));
        }
    }
}

}  // namespace

std::vector<double> neighbor_radii(std::span<const Vector3> positions,
                                   const NeighborOptions& options) {
    check_input(positions, options);
    check_input(options.among, options);
    std::vector<double> radii(positions.size());
    if (positions.empty()) {
        return radii;
    }
    const std::vector<std::uint64_t> order = curve_order(positions);
    const std::vector<Vector3> points = arrange(positions, order, options.box);
    const std::vector<Vector3> others =
        options.among.empty() ? std::vector<Vector3>{}
                              : arrange(options.among, curve_order(options.among), options.box);
    const Cloud cloud{others.empty() ? points : others};
    constexpr std::size_t leaf_points = 24;
    const Tree tree{3, cloud, {leaf_points}};

    constexpr std::size_t grain = 1024;
    const Device cpu = Device::cpu(options.threads);
    const auto search = [&](std::size_t first, std::size_t last) {
        // A point is the first of its own neighbours.
        Nearest nearest{std::min(options.neighbors + 1, cloud.points.size()), cloud.points,
                        options.box};
        for (std::size_t index = first; index < last; ++index) {
            if (index % grain == 0 && options.checkpoint) {
                options.checkpoint();
            }
            nearest.start(points[index]);
            tree.findNeighbors(nearest, points[index].data(), {});
            if (options.box) {
                search_copies(tree, points[index], *options.box, nearest);
            }
            radii[order[index]] = std::sqrt(nearest.worstDist());
        }
    };
    detail::for_ranges(&detail::pool_of(*cpu.backend()), points.size(), grain, search);
    return radii;
}

}  // namespace twiddle
