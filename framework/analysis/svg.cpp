#include "analysis/svg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace gruppetto {
namespace {

struct Tick {
    double value;
    std::string label;
};

std::pair<double, std::string_view> unit_for(double value, Axis::Unit unit) {
    if (unit == Axis::Unit::plain) {
        return value >= 1e9   ? std::pair(1e9, "G")
               : value >= 1e6 ? std::pair(1e6, "M")
               : value >= 1e4 ? std::pair(1e3, "k")
                              : std::pair(1.0, "");
    }
    if (value >= 10800) return {3600, " h"};
    if (value >= 300) return {60, " min"};
    if (value >= 0.5) return {1, " s"};
    return value >= 5e-4 ? std::pair(1e-3, " ms") : std::pair(1e-6, " µs");
}

std::vector<Tick> ticks_of(const Axis& axis, double room) {
    std::vector<Tick> ticks;
    if (axis.unit == Axis::Unit::hidden || !(axis.high > axis.low && axis.high < 1e30))
        return ticks;
    if (axis.logarithmic) {
        const double decades = std::log10(axis.high / axis.low);
        const int stride = static_cast<int>(std::ceil(decades / room));
        for (int power = static_cast<int>(std::floor(std::log10(axis.low)));
             std::pow(10, power) <= axis.high; power += stride) {
            for (const double digit : {1, 2, 5}) {
                const double value = digit * std::pow(10, power);
                if (value < axis.low || value > axis.high || (digit > 1 && 3 * decades > room))
                    continue;
                const auto [scale, suffix] = unit_for(std::min(value, 1.0), axis.unit);
                ticks.push_back({value, fmt::format("{:g}{}", value / scale, suffix)});
            }
        }
        return ticks;
    }
    const auto [scale, suffix] = unit_for(axis.high, axis.unit);
    const double least = (axis.high - axis.low) / scale / room;
    double step = std::pow(10, std::floor(std::log10(least)));
    step *= least > 5 * step ? 10 : least > 2 * step ? 5 : least > step ? 2 : 1;
    for (auto index = static_cast<long>(std::ceil(axis.low / scale / step));; ++index) {
        const double value = static_cast<double>(index) * step;
        if (value * scale > axis.high) return ticks;
        ticks.push_back({value * scale, fmt::format("{:g}{}", value, index == 0 ? "" : suffix)});
    }
}

}  // namespace

std::string escaped(std::string_view text, std::size_t longest) {
    std::string html;
    for (const char letter : printable(text, longest)) {
        if (std::string_view("<>&\"'").find(letter) == std::string_view::npos) {
            html += letter;
        } else {
            html += fmt::format("&#{};", static_cast<int>(letter));
        }
    }
    return html;
}

double Axis::place_of(double value) const {
    const double place =
        logarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
    return std::fmin(std::fmax(place, 0), 1);
}

Plot::Plot(std::string_view label, double width, double height, Axis across, Axis up,
           double left_margin)
    : across_(across),
      up_(up),
      left_(left_margin),
      width_(width - left_margin - 18),
      height_(height) {
    svg_ = fmt::format(R"(<svg viewBox="0 0 {} {:.0f}" role="img" aria-label="{}">)", width,
                       top_ + height + 24, escaped(label));
    for (const Tick& tick : ticks_of(across, width_ / 60)) {
        svg_ += fmt::format(
            R"(<path class="grid" d="M{0:.1f} {1}v{2:.0f}"/><text x="{0:.1f}" y="{3:.0f}" text-anchor="middle">{4}</text>)",
            x(tick.value), top_, height + 3, top_ + height + 17, tick.label);
    }
    for (const Tick& tick : ticks_of(up, height / 30)) {
        svg_ +=
            fmt::format(R"(<path class="grid" d="M{} {:.1f}h{}"/>)", left_, y(tick.value), width_);
        label_row(tick.value, tick.label, "");
    }
}

void Plot::close(std::string_view element, std::string_view tip) {
    svg_ += tip.empty() ? "/>" : fmt::format("><title>{}</title></{}>", escaped(tip, 240), element);
}

void Plot::box(Point from, Point to, std::string_view look, std::string_view tip) {
    const double width = x(to.x) - x(from.x);
    svg_ += fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}")",
                        look, x(from.x), y(to.y), std::max(width > 4 ? width - 1 : width, 1.0),
                        std::max(y(from.y) - y(to.y), 1.0));
    close("rect", tip);
}

void Plot::line(const std::vector<Point>& points, std::string_view look, std::string_view tip) {
    svg_ += fmt::format(R"(<path class="line {}" d=")", look);
    bool joined = false;
    for (const Point& point : points) {
        const bool known = !std::isnan(point.y);
        if (known)
            svg_ += fmt::format("{}{:.1f} {:.1f}", joined ? 'L' : 'M', x(point.x), y(point.y));
        joined = known;
    }
    svg_ += '"';
    close("path", tip);
}

void Plot::band(const std::vector<Point>& lower, const std::vector<Point>& upper,
                std::string_view look) {
    std::vector<Point> outline = upper;
    outline.insert(outline.end(), lower.rbegin(), lower.rend());
    svg_ += fmt::format(R"(<polygon class="{}" points=")", look);
    for (const Point& point : outline) {
        if (!std::isnan(point.y)) svg_ += fmt::format("{:.1f},{:.1f} ", x(point.x), y(point.y));
    }
    svg_ += "\"/>";
}

void Plot::mark(Point at, std::string_view look, std::string_view tip) {
    svg_ += fmt::format(R"(<path class="mark {}" d="M{:.1f} {:.1f}{}")", look, x(at.x), y(at.y),
                        look == "cancel" ? "m-4 -4l8 8m0 -8l-8 8" : "m0 -5l5 5l-5 5l-5 -5z");
    close("path", tip);
}

void Plot::arrow(Point from, Point to, std::string_view look, std::string_view tip) {
    const double head = y(to.y) > y(from.y) ? -6 : 6;
    svg_ += fmt::format(R"(<path class="arrow {}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}l-3 {}h6l-3 {}")",
                        look, x(from.x), y(from.y), x(to.x), y(to.y), head, -head);
    close("path", tip);
}

void Plot::label_row(double at, std::string_view text, std::string_view look) {
    svg_ += fmt::format(R"(<text class="{}" x="{}" y="{:.1f}" text-anchor="end">{}</text>)", look,
                        left_ - 7, y(at) + 4, escaped(text, 20));
}

}  // namespace gruppetto
