#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "plot/color_map.hpp"

namespace twiddle::plot {

/// The picture's own pixels. Each takes the highest value that touches it, so that a burst of one
/// frame or a line of one bin stays visible.
class Raster {
public:
    explicit Raster(const Axes& axes)
        : axes_(axes),
          columns_(static_cast<std::size_t>(density * axes.box().width)),
          values_(columns_ * static_cast<std::size_t>(density * axes.box().height), nothing) {}

    using Span = std::pair<std::size_t, std::size_t>;

    [[nodiscard]] Span columns_of(double low, double high) const {
        return span(axes_.place({low, 0}).x - axes_.box().left,
                    axes_.place({high, 0}).x - axes_.box().left, columns_);
    }
    [[nodiscard]] Span rows_of(double first, double last) const {
        return span(axes_.place({0, first}).y - axes_.box().top,
                    axes_.place({0, last}).y - axes_.box().top, values_.size() / columns_);
    }

    void raise(const Span& rows, const Span& columns, double value) {
        for (std::size_t row = rows.first; row < rows.second; ++row) {
            for (std::size_t column = columns.first; column < columns.second; ++column) {
                values_[row * columns_ + column] =
                    std::max(values_[row * columns_ + column], value);
            }
        }
    }

    /// In place of `raise`, for pixels that take the mean of their values. `average` must follow.
    void add(const Span& rows, const Span& columns, double value, double weight) {
        weights_.resize(values_.size());
        for (std::size_t row = rows.first; row < rows.second; ++row) {
            for (std::size_t pixel = row * columns_ + columns.first;
                 pixel < row * columns_ + columns.second; ++pixel) {
                values_[pixel] = (weights_[pixel] != 0 ? values_[pixel] : 0) + weight * value;
                weights_[pixel] += weight;
            }
        }
    }

    /// Gives each pixel that was added to a function of its mean.
    void average(double (*convert)(double)) {
        for (std::size_t pixel = 0; pixel < weights_.size(); ++pixel) {
            if (weights_[pixel] != 0) {
                values_[pixel] = convert(values_[pixel] / weights_[pixel]);
            }
        }
    }

    /// The value under which this share of the pixels lie, of those that have one.
    [[nodiscard]] double quantile(double share) const {
        std::vector<double> values = values_;
        std::erase(values, nothing);
        const auto place =
            values.begin() +
            static_cast<std::ptrdiff_t>(share * static_cast<double>(std::ssize(values) - 1));
        std::ranges::nth_element(values, place);
        return values.empty() ? 0 : *place;
    }

    void draw(Canvas& canvas, const Axis& scale, Color empty) const {
        std::vector<Color> colors(values_.size());
        std::ranges::transform(values_, colors.begin(), [&](double value) {
            return value == nothing ? empty : heat((value - scale.low) / (scale.high - scale.low));
        });
        const Box& box = axes_.box();
        canvas.image(box, colors, columns_);
        draw_color_bar(canvas, {box.right() + 12, box.top, 12, box.height}, scale);
    }

private:
    static constexpr double density = 2;
    static constexpr double nothing = -1e9;

    /// The pixels between two places in points, and at least one if either is within the picture.
    static Span span(double one, double other, std::size_t pixels) {
        const auto size = static_cast<double>(pixels);
        const double first = std::round(density * std::min(one, other));
        const double end = std::round(density * std::max(one, other));
        if (end < 0 || first > size) {
            return {};
        }
        const double start = std::clamp(first, 0.0, size - 1);
        return {static_cast<std::size_t>(start),
                static_cast<std::size_t>(std::clamp(end, start + 1, size))};
    }

    const Axes& axes_;
    std::size_t columns_;
    std::vector<double> values_;
    std::vector<double> weights_;
};

}  // namespace twiddle::plot
