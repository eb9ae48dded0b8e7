#include "render/plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace twiddle::render {
namespace {

std::size_t level_count(float support) {
    return support < first_octave ? 1 : static_cast<std::size_t>(std::ilogb(support) - 1);
}

std::vector<Layer> open_layers(int width, int height, bool is_tight, float largest) {
    constexpr std::size_t octaves = 3;
    constexpr int least_nodes = 32;  // in a support, for cubic interpolation to reach 1e-5
    const std::size_t levels = level_count(largest);
    const auto padded = [&](int pixels) {
        const auto support = static_cast<unsigned>(std::min(largest + 1, first_layer_end));
        return is_tight ? pixels : quick_size(pixels + 2.0 * std::bit_ceil(support));
    };
    std::vector<Layer> layers{
        {1, padded(width), padded(height), 0, std::min(levels, level_count(first_layer_end) - 1)}};
    while (layers.back().end_level < levels) {
        const std::size_t first = layers.back().end_level;
        const int spacing =
            static_cast<int>(std::ldexp(first_octave, static_cast<int>(first) - 1) / least_nodes);
        const auto period = [&](int pixels) {
            const int nodes = pixels / spacing + 5;
            return quick_size(nodes + (2 * least_nodes << octaves));
        };
        layers.push_back(
            {spacing, period(width), period(height), first, std::min(levels, first + octaves)});
    }
    return layers;
}

}  // namespace

Plan::Plan(int width, int height, Edges edges, float largest_support, const Scheme* scheme)
    : largest(largest_support) {
    const double cutoff = scheme != nullptr ? scheme->cutoff : TransformTable::cycles;
    if (edges == Edges::spectrum || edges == Edges::periodic) {
        const auto flat = static_cast<unsigned>(cutoff * std::max(width, height) + first_octave);
        largest = std::min(largest, static_cast<float>(std::bit_ceil(flat)));
        layers = {{1, width, height, 0, level_count(largest)}};
    } else {
        layers = open_layers(width, height, edges == Edges::tight, largest);
    }
    // A splat's position is that of the first cell that it touches.
    const double lead = scheme != nullptr ? scheme->window / 2.0 - 1 : 0;
    for (const Layer& layer : layers) {
        for (std::size_t index = layer.first_level; index < layer.end_level; ++index) {
            const float lowest =
                index == 0 ? 0 : std::ldexp(first_octave, static_cast<int>(index) - 1);
            const double density =
                index == 0 ? 2 : std::min(2 * cutoff * layer.spacing / lowest, 2.0);
            const auto axis = [&](int pixels, int nodes, int& cells, double& scale, double& shift) {
                const int outside = layer.spacing == 1 ? 0 : layer.spacing;
                const double first_node =
                    edges == Edges::spectrum ? 0 : (1 - pixels) / 2.0 - outside;
                cells = quick_size(density * nodes);
                scale = 1 / (static_cast<double>(layer.spacing) * nodes);
                shift = -first_node * scale - lead / cells;
            };
            Level& level = levels.emplace_back();
            level.lowest = lowest;
            level.first_bin = bins;
            level.intervals =
                scheme != nullptr ? scheme->responses[index == 0 ? 0 : 1].intervals : 1;
            axis(width, layer.width, level.width, level.scale_x, level.shift_x);
            axis(height, layer.height, level.height, level.scale_y, level.shift_y);
            bins += level.intervals;
        }
    }
}

}  // namespace twiddle::render
