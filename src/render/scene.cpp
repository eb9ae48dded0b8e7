#include "render/scene.hpp"

#include <algorithm>

#include "render/image.hpp"
#include "render/kernel.hpp"

namespace twiddle::render {
namespace {

using detail::as;

float fraction_of(double number, double unit) {
    return unit > 0 ? static_cast<float>(number / unit) : 0;
}

/// The lowest and the highest of all shares' numbers, if they have any.
std::optional<std::pair<double, double>> range_of(const std::vector<double>& numbers,
                                                  const Share& share) {
    std::vector<double> ends;
    if (!numbers.empty()) {
        ends = {std::ranges::min(numbers), std::ranges::max(numbers)};
    }
    ends = share.all(ends);
    if (ends.empty()) {
        return std::nullopt;
    }
    return {{std::ranges::min(ends), std::ranges::max(ends)}};
}

/// Device memory with `make(index)` for each index, sent a piece at a time.
template <class Make>
detail::Memory upload_each(Workspace& workspace, std::size_t count, const Make& make) {
    using Element = decltype(make(count));
    constexpr std::size_t piece_count = std::size_t{1} << 16;
    detail::Memory memory = workspace.backend().allocate(count * sizeof(Element));
    std::vector<Element> piece;
    for (std::size_t first = 0; first < count; first += piece_count) {
        piece.resize(std::min(piece_count, count - first));
        for (std::size_t index = 0; index < piece.size(); ++index) {
            piece[index] = make(first + index);
        }
        workspace.queue()->copy(as<Element>(memory) + first, piece.data(),
                                piece.size() * sizeof(Element));
        workspace.queue()->wait();
    }
    return memory;
}

}  // namespace

Scene::Scene(const Particles& particles, Kernel kernel, Workspace& workspace)
    : workspace_(workspace),
      count_(particles.size()),
      mass_unit_(range_of(particles.masses, workspace.share()).value().second),
      support_unit_(range_of(particles.radii, workspace.share()).value().second * reach(kernel)),
      value_range_(range_of(particles.values, workspace.share())),
      keys_(workspace.backend().allocate(count_ * sizeof(Key))),
      splats_(workspace.backend().allocate(count_ * sizeof(Splat))),
      levels_(workspace.backend().allocate(max_levels * sizeof(Level))),
      offsets_(workspace.backend().allocate(sizeof(BinOffsets))),
      host_offsets_(workspace.backend().allocate_pinned(sizeof(BinOffsets))) {
    points_ = upload_each(workspace, count_, [&](std::size_t index) {
        const auto [x, y, z] = particles.positions[index];
        return Point{{x, y, z},
                     fraction_of(particles.radii[index] * reach(kernel), support_unit_),
                     fraction_of(particles.masses[index], mass_unit_)};
    });
    upload_values(particles);
    upload_velocities(particles);
    if (value_range_ || velocity_unit_) {
        find_faintest(particles);
    }
}

void Scene::upload_values(const Particles& particles) {
    if (!value_range_) {
        return;
    }
    if (particles.values.size() != count_) {
        throw ArgumentError("some shares of the particles have values, and this one has none");
    }
    const double origin = value_origin(value_range_->first, value_range_->second);
    const double span = value_range_->second - value_range_->first;
    values_ = upload_each(workspace_, count_, [&](std::size_t index) {
        return fraction_of(particles.values[index] - origin, span);
    });
}

void Scene::upload_velocities(const Particles& particles) {
    if (!workspace_.share().any(!particles.velocities.empty())) {
        return;
    }
    if (particles.velocities.size() != count_) {
        throw ArgumentError("some shares of the particles have velocities, and this one has none");
    }
    double most = 0;
    for (const auto& [x, y, z] : particles.velocities) {
        most = std::max({most, std::abs(x), std::abs(y), std::abs(z)});
    }
    most = workspace_.share().max(most);
    velocity_unit_ = most;
    velocities_ = upload_each(workspace_, count_, [&](std::size_t index) {
        const auto [x, y, z] = particles.velocities[index];
        return std::array{fraction_of(x, most), fraction_of(y, most), fraction_of(z, most)};
    });
}

Values Scene::values(Weight weight, const Camera& camera) {
    if (weight == Weight::values) {
        if (!value_range_) {
            throw ArgumentError("a weighted mean needs particles that have values");
        }
        return {as<float>(values_), value_range_->first, value_range_->second};
    }
    if (!velocity_unit_) {
        throw ArgumentError("a line-of-sight velocity needs particles that have velocities");
    }
    const Vector3& toward = camera.rotation.toward;
    const double viewer = dot(camera.velocity, toward);
    const double bound = 2 * *velocity_unit_ + std::abs(viewer);
    const double per_span = bound > 0 ? 0.5 / bound : 0;
    const double scale = -*velocity_unit_ * per_span;
    auto* const fractions = workspace_.buffer<float>(Workspace::speeds, count_);
    if (count_ != 0) {
        workspace_.engine().for_each(
            1, static_cast<int>(count_),
            ProjectVelocities{as<float>(velocities_),
                              {scale * toward[0], scale * toward[1], scale * toward[2]},
                              viewer * per_span,
                              fractions});
    }
    return {fractions, -bound, bound};
}

void Scene::find_faintest(const Particles& particles) {
    least_mass_ = mass_unit_;
    for (std::size_t index = 0; index < count_; ++index) {
        if (const double mass = particles.masses[index]; mass > 0) {
            least_mass_ = std::min(least_mass_, mass);
            area_per_mass_ = std::max(
                area_per_mass_, std::numbers::pi * std::pow(particles.radii[index], 2) / mass);
        }
    }
    least_mass_ = -workspace_.share().max(-least_mass_);
    area_per_mass_ = workspace_.share().max(area_per_mass_);
}

double Scene::checked_support(const Camera& camera) const {
    const double pixels = support_unit_ / camera.pixel();
    if (pixels > max_support) {
        throw ArgumentError(
            detail::concat("the largest particle is ", pixels,
                           " pixels in radius, and the most is 2^30; widen the view"));
    }
    return pixels;
}

double Scene::faintest_column(double more_area) const {
    return least_mass_ > 0 ? 1 / (area_per_mass_ + more_area / least_mass_) : 0;
}

SortedSplats Scene::sort(const RenderPass& pass) {
    const bool is_periodic = pass.edges == Edges::spectrum || pass.edges == Edges::periodic;
    const double scale = is_periodic ? std::min(support_unit_ / pass.camera.pixel(), 1e300)
                                     : checked_support(pass.camera);
    const auto largest = static_cast<float>(std::min<double>(scale, max_support));
    SortedSplats sorted{{pass.width, pass.height, pass.edges, largest, pass.scheme},
                        {},
                        as<BinOffsets>(host_offsets_)};
    const Plan& plan = sorted.plan;
    if (count_ == 0) {
        *as<BinOffsets>(host_offsets_) = {};
        return sorted;
    }

    detail::Queue& queue = *workspace_.queue();
    RenderEngine& engine = workspace_.engine();
    queue.copy(levels_.get(), plan.levels.data(), plan.levels.size() * sizeof(Level));
    queue.fill(offsets_.get(), 0, sizeof(BinOffsets));
    engine.for_each(1, static_cast<int>(count_),
                    BinParticles{.points = as<Point>(points_),
                                 .project = Projection{pass.camera},
                                 .shift_x = pass.shift_x,
                                 .shift_y = pass.shift_y,
                                 .support_scale = scale,
                                 .largest = plan.largest,
                                 .width = pass.width,
                                 .height = pass.height,
                                 .is_periodic = is_periodic,
                                 .deposits = pass.deposits,
                                 .spreads = pass.scheme != nullptr,
                                 .tile = pass.scheme != nullptr ? tile_side(pass.scheme->window)
                                                                : DirectSum::tile,
                                 .levels = as<Level>(levels_),
                                 .bins = plan.bins,
                                 .keys = as<Key>(keys_),
                                 .splats = as<Splat>(splats_),
                                 .offsets = as<BinOffsets>(offsets_)});
    sorted.splats = engine.sort(as<Key>(keys_), as<Splat>(splats_), plan.bins);
    engine.for_each(1, plan.bins + 1, FindStarts{sorted.splats, as<BinOffsets>(offsets_)});
    queue.copy(host_offsets_.get(), offsets_.get(), sizeof(BinOffsets));
    queue.wait();
    return sorted;
}

}  // namespace twiddle::render
