#include "render/rasterizer.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "render/kernel.hpp"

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

struct Shift {
    double x;
    double y;
    double z = 0;
};

/// In pixels, to each copy of a periodic box that reaches a canvas. With no box there is one copy.
/// A slice also has those in front and behind whose particles reach its plane.
std::vector<Shift> copies_of_box(const Camera& camera, const Canvas& canvas, double support,
                                 bool is_slice = false) {
    constexpr int most_copies = 1024;
    const std::optional<double> period_x = period_along(camera, camera.rotation.right);
    const std::optional<double> period_y = period_along(camera, camera.rotation.up);
    if (!period_x || !period_y) {
        return {{0, 0}};
    }
    const double beside_x = std::ceil((canvas.width / 2.0 + support) / *period_x - 0.5);
    const double beside_y = std::ceil((canvas.height / 2.0 + support) / *period_y - 0.5);
    const double period_z = period_along(camera, camera.rotation.toward).value_or(0);
    const double beside_z = is_slice && period_z > 0 ? std::ceil(support / period_z - 0.5) : 0;
    if (const double copies = (2 * beside_x + 1) * (2 * beside_y + 1) * (2 * beside_z + 1);
        copies > most_copies) {
        throw ArgumentError(
            detail::concat(copies, " copies of the periodic box reach this view, and the most is ",
                           most_copies, "; show the box itself, or less"));
    }
    std::vector<Shift> shifts;
    for (int y = -static_cast<int>(beside_y); y <= beside_y; ++y) {
        for (int x = -static_cast<int>(beside_x); x <= beside_x; ++x) {
            for (int z = -static_cast<int>(beside_z); z <= beside_z; ++z) {
                shifts.push_back({x * *period_x, y * *period_y, z * period_z});
            }
        }
    }
    return shifts;
}

/// The weights of a beam, for an image whose pixels are already means over their areas.
std::vector<double> beam_taps(const Camera& camera, int side) {
    std::vector<double> taps;
    for (int offset = -side; offset <= side; ++offset) {
        taps.push_back(std::exp(-std::pow(offset / beam_deviation(camera), 2) / 2));
    }
    const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
    std::ranges::transform(taps, taps.begin(), [&](double tap) { return tap / sum; });
    return taps;
}

}  // namespace

Rasterizer::Rasterizer(Kernel kernel, bool is_hybrid, Scene& scene, Transformer& transformer,
                       Workspace& workspace)
    : kernel_(kernel),
      scene_(scene),
      transformer_(transformer),
      workspace_(workspace),
      masses_(is_hybrid ? detail::upload_table(workspace.backend(), mass_pieces(kernel))
                        : nullptr) {}

Canvas Rasterizer::clear_canvas(Workspace::BufferId id, const Camera& camera, int margin) {
    Canvas canvas{nullptr, static_cast<int>(camera.columns) + 2 * margin,
                  static_cast<int>(camera.rows) + 2 * margin};
    canvas.sums = workspace_.zeroed_buffer<double>(id, canvas.size());
    return canvas;
}

void Rasterizer::rasterize(const Camera& camera, double* pixels) {
    const auto fits = [&](const Vector3& direction, std::size_t size) {
        const std::optional<double> period = period_along(camera, direction);
        return period && std::abs(*period - static_cast<double>(size)) < 1e-6;
    };
    const bool is_whole_box =
        fits(camera.rotation.right, camera.columns) && fits(camera.rotation.up, camera.rows);
    const auto margin = static_cast<int>(beam_margin(camera));
    const Canvas canvas = clear_canvas(Workspace::canvas, camera, is_whole_box ? 0 : margin);
    const std::vector<Shift> shifts =
        is_whole_box ? std::vector<Shift>(1)
                     : copies_of_box(camera, canvas, scene_.largest_support() / camera.pixel());
    for (const Shift& shift : shifts) {
        add({camera, canvas.width, canvas.height, is_whole_box ? Edges::periodic : Edges::padded,
             transformer_.scheme(), masses_ != nullptr, shift.x, shift.y},
            canvas);
    }
    finish(camera, canvas, is_whole_box, margin, pixels);
}

void Rasterizer::rasterize_weighted(const Camera& camera, bool is_slice, const float* values,
                                    double* density, double* weighted) {
    // The tail of the beam, like that of a kernel, can outweigh all else where the values differ.
    const int margin = 2 * static_cast<int>(beam_margin(camera));
    const double radius =
        scene_.checked_support(camera) *
        (kernel_ == Kernel::gaussian && !is_slice ? Footprint::gaussian_reach / reach(kernel_) : 1);
    const Canvas masses = clear_canvas(Workspace::canvas, camera, margin);
    const Canvas products = clear_canvas(Workspace::weighted_canvas, camera, margin);
    const Footprint footprint{kernel_};

    // Even if all its particles were the largest, a run would take a CPU thread a few seconds, or
    // a GPU some tens of milliseconds.
    constexpr double run_pixels = 0x1p31;
    const double largest_area = std::min<double>(2 * radius + 2, masses.width) *
                                std::min<double>(2 * radius + 2, masses.height);
    const auto each = static_cast<std::size_t>(
        std::min(run_pixels / largest_area, workspace_.backend().is_gpu() ? 0x1p21 : 0x1p16));
    for (const Shift& shift : copies_of_box(camera, masses, radius, is_slice)) {
        const Slice slice = is_slice ? Slice{kernel_, camera, shift.z * camera.pixel()} : Slice{};
        for (std::size_t first = 0; first < scene_.size(); first += each) {
            workspace_.checkpoint();
            workspace_.engine().add_weighted(
                {scene_.points() + first, values != nullptr ? values + first : nullptr,
                 std::min(each, scene_.size() - first), Projection{camera}, shift.x, shift.y,
                 radius, footprint, masses, products, slice});
        }
    }
    finish(camera, masses, false, margin, density);
    if (weighted != nullptr) {
        finish(camera, products, false, margin, weighted);
    }
}

void Rasterizer::finish(const Camera& camera, const Canvas& canvas, bool is_periodic, int beam_side,
                        double* pixels) {
    double* const sharp =
        camera.beam > 0 ? workspace_.buffer<double>(Workspace::sharp, canvas.size()) : pixels;
    const double scale = scene_.mass_unit() / camera.pixel() / camera.pixel();
    workspace_.engine().for_each(canvas.height, canvas.width,
                                 FinishImage{canvas, is_periodic, scale, sharp});
    if (camera.beam > 0) {
        blur(camera, canvas, beam_side, sharp, pixels);
    }
}

void Rasterizer::add(RenderPass pass, const Canvas& canvas) {
    SortedSplats sorted = scene_.sort(pass);
    // With no padding, none of a layer's faint ripples is cropped, and so its mass is exact.
    const Share& share = workspace_.share();
    if (pass.edges == Edges::padded && !share.any(sorted.offsets->crosses_an_edge != 0) &&
        share.any(!sorted.is_empty(sorted.plan.layers.front()))) {
        pass.edges = Edges::tight;
        sorted = scene_.sort(pass);
    }
    for (int bin = 0; bin < Canvas::bins; ++bin) {
        workspace_.engine().deposit(sorted.in_bins(bin, bin + 1), bin, {detail::as<Piece>(masses_)},
                                    canvas);
    }
    for (const Layer& layer : sorted.plan.layers) {
        if (!sorted.is_empty(layer)) {
            add_layer(transformer_.transform(sorted, layer), layer, canvas);
        }
    }
}

void Rasterizer::add_layer(const HalfSpectrum& spectrum, const Layer& layer, const Canvas& canvas) {
    const std::size_t count =
        static_cast<std::size_t>(layer.width) * static_cast<std::size_t>(layer.height);
    auto* const bins = workspace_.buffer<Complex<float>>(Workspace::bins, spectrum.size());
    auto* const nodes = workspace_.buffer<float>(Workspace::reals, count);
    const double per_pixel = double{spectrum.step_x} * spectrum.step_y;
    RenderEngine& engine = workspace_.engine();
    engine.for_each(spectrum.height, spectrum.pitch(),
                    FilterSpectrum{spectrum, masses_ != nullptr, per_pixel, bins});
    workspace_.transform(Direction::inverse, layer.width, layer.height, 1, bins, nodes);
    engine.for_each(canvas.height, canvas.width,
                    AddLayer{canvas, nodes, layer.width,
                             std::countr_zero(static_cast<unsigned>(layer.spacing))});
}

void Rasterizer::blur(const Camera& camera, const Canvas& canvas, int side, const double* sharp,
                      double* pixels) {
    const std::vector<double> host_taps = beam_taps(camera, side);
    auto* const taps = workspace_.buffer<double>(Workspace::taps, host_taps.size());
    workspace_.queue()->copy(taps, host_taps.data(), host_taps.size() * sizeof(double));
    workspace_.queue()->wait();
    auto* const half = workspace_.buffer<double>(Workspace::half_blurred, canvas.size());
    const auto rows = static_cast<int>(camera.rows);
    const auto columns = static_cast<int>(camera.columns);
    RenderEngine& engine = workspace_.engine();
    engine.for_each(rows, canvas.width,
                    Blur{sharp, canvas.height, canvas.width, taps, side, half, rows}, 2 * side);
    engine.for_each(columns, rows, Blur{half, canvas.width, rows, taps, side, pixels, columns},
                    2 * side);
}

}  // namespace twiddle::render
