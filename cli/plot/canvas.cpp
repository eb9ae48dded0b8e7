#include "plot/canvas.hpp"

#include <cairo-svg.h>
#include <cairo.h>

#include <array>
#include <cstring>
#include <numbers>

#include "console.hpp"
#include "twiddle/error.hpp"

namespace twiddle::plot {
namespace {

cairo_status_t append(void* bytes, const unsigned char* data, unsigned length) {
    static_cast<std::string*>(bytes)->append(reinterpret_cast<const char*>(data), length);
    return CAIRO_STATUS_SUCCESS;
}

void check(cairo_status_t status) {
    if (status != CAIRO_STATUS_SUCCESS) {
        throw Error(std::string{"cannot draw the picture: "} + cairo_status_to_string(status));
    }
}

}  // namespace

struct Canvas::State {
    bool is_png = false;
    std::string bytes;
    std::unique_ptr<cairo_surface_t, decltype(&cairo_surface_destroy)> surface{
        nullptr, cairo_surface_destroy};
    std::unique_ptr<cairo_t, decltype(&cairo_destroy)> context{nullptr, cairo_destroy};

    /// The context, set to draw in this colour.
    [[nodiscard]] cairo_t* in(Color color) const {
        const auto part = [&](int shift) { return (color >> shift & 0xFF) / 255.0; };
        cairo_set_source_rgb(context.get(), part(16), part(8), part(0));
        return context.get();
    }

    void stroke(const Pen& pen) const {
        constexpr std::array dashes{5.0, 4.0};
        cairo_set_line_width(context.get(), pen.width);
        cairo_set_dash(context.get(), dashes.data(),
                       pen.dashed ? static_cast<int>(dashes.size()) : 0, 0);
        cairo_stroke(in(pen.color));
    }

    void add(const Box& box) const {
        cairo_rectangle(context.get(), box.left, box.top, box.width, box.height);
    }
};

Canvas::Canvas(double width, double height, const std::string& kind, double density)
    : state_(std::make_unique<State>()) {
    State& state = *state_;
    state.is_png = kind == "png";
    const double scale = state.is_png ? density : 1;
    state.surface.reset(
        state.is_png
            ? cairo_image_surface_create(CAIRO_FORMAT_RGB24, static_cast<int>(width * scale),
                                         static_cast<int>(height * scale))
            : cairo_svg_surface_create_for_stream(append, &state.bytes, width, height));
    state.context.reset(cairo_create(state.surface.get()));
    cairo_t* const context = state.in(white);
    check(cairo_status(context));
    cairo_paint(context);
    cairo_scale(context, scale, scale);
    cairo_set_line_join(context, CAIRO_LINE_JOIN_ROUND);
    cairo_font_options_t* const font = cairo_font_options_create();
    cairo_font_options_set_antialias(font, CAIRO_ANTIALIAS_GRAY);
    cairo_font_options_set_hint_metrics(font, CAIRO_HINT_METRICS_OFF);
    cairo_set_font_options(context, font);
    cairo_font_options_destroy(font);
}

Canvas::~Canvas() = default;

void Canvas::line(std::span<const Point> points, const Pen& pen) {
    for (const Point& point : points) {
        cairo_line_to(state_->context.get(), point.x, point.y);
    }
    state_->stroke(pen);
}

void Canvas::line(Point from, Point to, const Pen& pen) {
    line(std::array{from, to}, pen);
}

void Canvas::outline(const Box& box, const Pen& pen) {
    state_->add(box);
    state_->stroke(pen);
}

void Canvas::fill(const Box& box, Color color) {
    state_->add(box);
    cairo_fill(state_->in(color));
}

void Canvas::dot(Point center, double radius, Color color) {
    cairo_arc(state_->context.get(), center.x, center.y, radius, 0, 2 * std::numbers::pi);
    cairo_fill(state_->in(color));
}

void Canvas::image(const Box& box, std::span<const Color> colors, std::size_t columns) {
    const auto width = static_cast<int>(columns);
    const auto height = static_cast<int>(colors.size() / columns);
    const std::unique_ptr<cairo_surface_t, decltype(&cairo_surface_destroy)> source{
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height), cairo_surface_destroy};
    check(cairo_surface_status(source.get()));
    std::memcpy(cairo_image_surface_get_data(source.get()), colors.data(), colors.size_bytes());
    cairo_surface_mark_dirty(source.get());
    within(box, [&] {
        cairo_t* const context = state_->context.get();
        cairo_translate(context, box.left, box.top);
        cairo_scale(context, box.width / width, box.height / height);
        cairo_set_source_surface(context, source.get(), 0, 0);
        cairo_pattern_set_filter(cairo_get_source(context), CAIRO_FILTER_NEAREST);
        cairo_paint(context);
    });
}

double Canvas::text_width(const std::string& text, const TextStyle& style) {
    cairo_t* const context = state_->context.get();
    cairo_select_font_face(context, "sans-serif", CAIRO_FONT_SLANT_NORMAL,
                           style.bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(context, style.size);
    cairo_text_extents_t extents{};
    cairo_text_extents(context, cli::printable(text).c_str(), &extents);
    return extents.x_advance;
}

void Canvas::text(Point at, const std::string& text, const TextStyle& style) {
    constexpr double half_height = 0.36;  // of a digit, as a share of the font's size
    const double width = text_width(text, style);
    cairo_t* const context = state_->in(style.color);
    cairo_save(context);
    cairo_translate(context, at.x, at.y);
    cairo_rotate(context, style.upright ? -std::numbers::pi / 2 : 0);
    cairo_move_to(context, -width * style.align, style.size * half_height);
    cairo_show_text(context, cli::printable(text).c_str());
    cairo_new_path(context);
    cairo_restore(context);
}

std::string Canvas::shortened(const std::string& text, double width, const TextStyle& style) {
    std::string result = text;
    for (std::size_t cut = 1; cut < text.size() && text_width(result, style) > width; ++cut) {
        const bool inside_a_letter = (text[cut] & 0xC0) == 0x80;
        result = inside_a_letter ? result : "..." + text.substr(cut);
    }
    return result;
}

void Canvas::within(const Box& box, const std::function<void()>& draw) {
    cairo_save(state_->context.get());
    state_->add(box);
    cairo_clip(state_->context.get());
    draw();
    cairo_restore(state_->context.get());
}

std::string Canvas::finish() {
    State& state = *state_;
    check(cairo_status(state.context.get()));
    if (state.is_png) {
        check(cairo_surface_write_to_png_stream(state.surface.get(), append, &state.bytes));
    }
    cairo_surface_finish(state.surface.get());
    return state.bytes;
}

}  // namespace twiddle::plot
