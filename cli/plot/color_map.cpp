#include "plot/color_map.hpp"

#include <algorithm>
#include <vector>

namespace twiddle::plot {

void draw_color_bar(Canvas& canvas, const Box& box, const Axis& axis, ColorMap map) {
    const std::span colors = colors_of(map);
    canvas.image(box, std::vector(colors.rbegin(), colors.rend()), 1);
    canvas.outline(box, {});
    double widest = 0;
    for (const Tick& tick : axis.ticks) {
        const double y =
            box.bottom() - (tick.value - axis.low) / (axis.high - axis.low) * box.height;
        canvas.line({box.right(), y}, {box.right() + 4, y}, {});
        canvas.text({box.right() + 8, y}, tick.label);
        widest = std::max(widest, canvas.text_width(tick.label));
    }
    const TextStyle style{.size = 13, .align = 0.5, .upright = true};
    canvas.text({box.right() + widest + 22, box.top + box.height / 2},
                canvas.shortened(axis.label, box.height + 60, style), style);
}

}  // namespace twiddle::plot
