#include "render/painter.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace twiddle::render {
namespace {

/// The pixels after which a periodic box repeats, if the direction is along one of its axes.
std::optional<double> period_along(const Camera& camera, const Vector3& direction) {
    for (std::size_t axis = 0; camera.box && axis < 3; ++axis) {
        if (std::abs(direction[(axis + 1) % 3]) + std::abs(direction[(axis + 2) % 3]) < 1e-9) {
            return (*camera.box)[axis] / camera.pixel();
        }
    }
    return std::nullopt;
}

/// How many copies of the box reach an image from each side.
double copies_beside(const std::optional<double>& period, int pixels, double support) {
    return period ? std::ceil((pixels / 2.0 + support) / *period - 0.5) : 0;
}

/// The weights of a beam, for an image whose pixels are already means over their areas.
std::vector<double> beam_taps(const Camera& camera) {
    const auto side = static_cast<int>(beam_margin(camera));
    std::vector<double> taps;
    for (int offset = -side; offset <= side; ++offset) {
        taps.push_back(std::exp(-std::pow(offset / beam_deviation(camera), 2) / 2));
    }
    const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
    std::ranges::transform(taps, taps.begin(), [&](double tap) { return tap / sum; });
    return taps;
}

}  // namespace

Painter::Painter(Kernel kernel, bool is_hybrid, Scene& scene, Transformer& transformer,
                 Workshop& workshop)
    : scene_(scene),
      transformer_(transformer),
      workshop_(workshop),
      masses_(is_hybrid ? detail::upload_table(workshop.backend(), mass_pieces(kernel)) : nullptr) {
}

void Painter::paint(const Camera& camera, bool weighted, double* pixels) {
    Shot shot{camera,
              static_cast<int>(camera.columns),
              static_cast<int>(camera.rows),
              Edges::padded,
              transformer_.scheme(),
              masses_ != nullptr,
              weighted};
    const std::optional<double> period_x = period_along(camera, camera.rotation.right);
    const std::optional<double> period_y = period_along(camera, camera.rotation.up);
    const auto fits = [](const std::optional<double>& period, int size) {
        return period && std::abs(*period - size) < 1e-6;
    };
    const bool is_whole_box = fits(period_x, shot.width) && fits(period_y, shot.height);
    double beside_x = 0;
    double beside_y = 0;
    if (is_whole_box) {
        shot.edges = Edges::periodic;
    } else {
        shot.width += 2 * static_cast<int>(beam_margin(camera));
        shot.height += 2 * static_cast<int>(beam_margin(camera));
        if (period_x && period_y) {
            beside_x =
                copies_beside(period_x, shot.width, scene_.largest_support() / camera.pixel());
            beside_y =
                copies_beside(period_y, shot.height, scene_.largest_support() / camera.pixel());
        }
    }
    constexpr int most_copies = 1024;
    if (const double copies = (2 * beside_x + 1) * (2 * beside_y + 1); copies > most_copies) {
        throw ArgumentError(
            detail::concat(copies, " copies of the periodic box reach this view, and the most is ",
                           most_copies, "; show the box itself, or less"));
    }

    Canvas canvas{nullptr, shot.width, shot.height};
    canvas.sums = workshop_.take_zeros<double>(Workshop::canvas, canvas.size());
    for (int y = -static_cast<int>(beside_y); y <= beside_y; ++y) {
        for (int x = -static_cast<int>(beside_x); x <= beside_x; ++x) {
            shot.shift_x = x * period_x.value_or(0);
            shot.shift_y = y * period_y.value_or(0);
            add(shot, canvas);
        }
    }
    double* const sharp =
        camera.beam > 0 ? workshop_.take<double>(Workshop::sharp, canvas.size()) : pixels;
    const double scale = scene_.mass_unit() / camera.pixel() / camera.pixel();
    workshop_.engine().for_each(canvas.height, canvas.width,
                                Develop{canvas, is_whole_box, scale, sharp});
    if (camera.beam > 0) {
        blur(camera, canvas, sharp, pixels);
    }
}

void Painter::add(Shot shot, const Canvas& canvas) {
    Sorted sorted = scene_.sort(shot);
    // With no padding, none of a layer's faint ripples is cropped, and so its mass is exact.
    const Share& share = workshop_.share();
    if (shot.edges == Edges::padded && !share.any(sorted.census->crosses_an_edge != 0) &&
        share.any(!sorted.is_empty(sorted.plan.layers.front()))) {
        shot.edges = Edges::tight;
        sorted = scene_.sort(shot);
    }
    for (int bin = 0; bin < Canvas::bins; ++bin) {
        workshop_.engine().deposit(sorted.in_bins(bin, bin + 1), bin, {detail::as<Piece>(masses_)},
                                   canvas);
    }
    for (const Layer& layer : sorted.plan.layers) {
        if (!sorted.is_empty(layer)) {
            add_layer(transformer_.transform(sorted, layer), layer, canvas);
        }
    }
}

void Painter::add_layer(const Sheet& sheet, const Layer& layer, const Canvas& canvas) {
    const std::size_t count =
        static_cast<std::size_t>(layer.width) * static_cast<std::size_t>(layer.height);
    auto* const bins = workshop_.take<Complex<float>>(Workshop::bins, sheet.size());
    auto* const nodes = workshop_.take<float>(Workshop::reals, count);
    const double per_pixel = double{sheet.step_x} * sheet.step_y;
    RenderEngine& engine = workshop_.engine();
    engine.for_each(sheet.height, sheet.pitch(),
                    Filter{sheet, masses_ != nullptr, per_pixel, bins});
    workshop_.transform(Direction::inverse, layer.width, layer.height, 1, bins, nodes);
    engine.for_each(canvas.height, canvas.width,
                    AddLayer{canvas, nodes, layer.width,
                             std::countr_zero(static_cast<unsigned>(layer.spacing))});
}

void Painter::blur(const Camera& camera, const Canvas& canvas, const double* sharp,
                   double* pixels) {
    const std::vector<double> host_taps = beam_taps(camera);
    auto* const taps = workshop_.take<double>(Workshop::taps, host_taps.size());
    workshop_.queue()->copy(taps, host_taps.data(), host_taps.size() * sizeof(double));
    workshop_.queue()->wait();
    auto* const half = workshop_.take<double>(Workshop::half_blurred, canvas.size());
    const auto rows = static_cast<int>(camera.rows);
    const auto columns = static_cast<int>(camera.columns);
    const auto side = static_cast<int>(host_taps.size() / 2);
    RenderEngine& engine = workshop_.engine();
    engine.for_each(rows, canvas.width,
                    Blur{sharp, canvas.height, canvas.width, taps, side, half, rows}, 2 * side);
    engine.for_each(columns, rows, Blur{half, canvas.width, rows, taps, side, pixels, columns},
                    2 * side);
}

}  // namespace twiddle::render
