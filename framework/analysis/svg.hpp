// Plots as inline SVG, which need no script. Their looks are in page_style.hpp.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gruppetto {

// As text in HTML, in an element or a quoted attribute. A long one is cut.
std::string escaped(std::string_view text, std::size_t longest = 400);

struct Axis {
    enum class Unit { seconds, plain, hidden };
    double low = 0;
    double high = 1;
    Unit unit = Unit::plain;
    bool logarithmic = false;

    // From 0 to 1, and clamped to that.
    double place_of(double value) const;
};

struct Point {
    double x;
    double y;
};

class Plot {
public:
    // Sizes are in pixels. `label` is for a screen reader.
    Plot(std::string_view label, double width, double height, Axis across, Axis up,
         double left_margin = 52);

    double x(double value) const { return left_ + width_ * across_.place_of(value); }
    double y(double value) const { return top_ + height_ * (1 - up_.place_of(value)); }

    // These take values on the axes. `look` is a class, and `tip` plain text.
    void box(Point from, Point to, std::string_view look, std::string_view tip = {});
    // An unknown y leaves a gap.
    void line(const std::vector<Point>& points, std::string_view look, std::string_view tip = {});
    void band(const std::vector<Point>& lower, const std::vector<Point>& upper,
              std::string_view look);
    void mark(Point at, std::string_view look, std::string_view tip);
    void arrow(Point from, Point to, std::string_view look, std::string_view tip);
    void label_row(double at, std::string_view text, std::string_view look);
    std::string finish() const { return svg_ + "</svg>"; }

private:
    void close(std::string_view element, std::string_view tip);

    Axis across_;
    Axis up_;
    double left_;
    double top_ = 8;
    double width_;
    double height_;
    std::string svg_;
};

}  // namespace gruppetto
