// A framed plot with ticks, a grid and labels.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "plot/canvas.hpp"

namespace twiddle::plot {

struct Tick {
    double value;
    std::string label;
};

/// `low` is at the left or the bottom, and may be the larger.
struct Axis {
    double low = 0;
    double high = 1;
    std::string label;
    std::vector<Tick> ticks;
};

/// An axis with at most about `count` ticks at round values.
Axis linear_axis(double low, double high, std::string label, int count);
/// The same, labelled "name (kHz)" with the prefix that suits its values.
Axis si_axis(double low, double high, const std::string& name, const std::string& unit, int count);

/// Its values are logarithms to base 10, and its ticks are labelled as powers.
Axis log_axis(double low, double high, std::string label);

inline constexpr double heading_height = 60;
/// A title and a line of detail, in the `heading_height` above a box.
void draw_heading(Canvas& canvas, const Box& box, const std::string& title,
                  const std::string& detail);

struct LegendEntry {
    std::string label;
    Pen pen;
};

class Axes {
public:
    /// Draws the grid, the frame and the labels.
    Axes(Canvas& canvas, const Box& box, Axis x, Axis y);

    [[nodiscard]] Point place(Point value) const;
    [[nodiscard]] const Box& box() const { return box_; }

    void curve(std::span<const Point> values, const Pen& pen) const;
    /// In a row, above the right end of the frame.
    void legend(const std::vector<LegendEntry>& entries) const;

private:
    Canvas& canvas_;
    Box box_;
    Axis x_;
    Axis y_;
};

}  // namespace twiddle::plot
