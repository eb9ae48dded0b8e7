// Drawing, in points from the top left, to a PNG or an SVG.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace twiddle::plot {

struct Point {
    double x = 0;
    double y = 0;
};

struct Box {
    double left = 0;
    double top = 0;
    double width = 0;
    double height = 0;

    [[nodiscard]] double right() const { return left + width; }
    [[nodiscard]] double bottom() const { return top + height; }
};

/// As 0xRRGGBB.
using Color = std::uint32_t;

inline constexpr Color white = 0xFFFFFF;
inline constexpr Color ink = 0x222222;
inline constexpr Color faint_ink = 0x666666;
inline constexpr Color grid_gray = 0xE3E3E3;
// From Okabe and Ito's palette, which colour-blind readers can tell apart.
inline constexpr Color vermilion = 0xD55E00;
inline constexpr Color blue = 0x0072B2;
inline constexpr Color green = 0x009E73;
inline constexpr Color purple = 0xCC79A7;

struct Pen {
    Color color = ink;
    double width = 1;
    bool dashed = false;
};

struct TextStyle {
    double size = 12;
    Color color = ink;
    double align = 0;  ///< how much of the text lies before its point: 0, 0.5 or 1
    bool bold = false;
    bool upright = false;  ///< reading from the bottom up
};

class Canvas {
public:
    /// `kind` is "png" or "svg". A PNG has `density` pixels to the point.
    Canvas(double width, double height, const std::string& kind, double density = 2);
    Canvas(const Canvas&) = delete;
    Canvas& operator=(const Canvas&) = delete;
    ~Canvas();

    void line(std::span<const Point> points, const Pen& pen);
    void line(Point from, Point to, const Pen& pen);
    void outline(const Box& box, const Pen& pen);
    void fill(const Box& box, Color color);
    void dot(Point center, double radius, Color color);
    /// Stretches rows of colours, the top one first, over a box.
    void image(const Box& box, std::span<const Color> colors, std::size_t columns);
    /// Centred on the point's height. The text is never taken as markup.
    void text(Point at, const std::string& text, const TextStyle& style = {});
    double text_width(const std::string& text, const TextStyle& style = {});
    /// The text, with its start cut off if it would be wider than `width`.
    std::string shortened(const std::string& text, double width, const TextStyle& style);
    /// Runs `draw`, of whose marks only those in the box show.
    void within(const Box& box, const std::function<void()>& draw);

    /// The bytes of the file. Nothing may be drawn after it.
    std::string finish();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle::plot
