#include "learning/formula.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/seconds.hpp"

namespace gruppetto::learning {
namespace {

double apply_transform(Transform transform, double x) {
    switch (transform) {
        case Transform::log10:
            return std::log10(x);
        case Transform::sqrt:
            return std::sqrt(x);
        case Transform::inverse:
            return 1 / x;
        default:
            return x;
    }
}

struct Operated {
    double value;
    double by_left;
    double by_right;
};

Operated operate(Operation operation, double left, double right) {
    if (operation == Operation::add) return {left + right, 1, 1};
    if (operation == Operation::multiply) return {left * right, right, left};
    return {left / right, 1 / right, -left / (right * right)};
}

}  // namespace

double speed_class(double speed, double mean_speed) {
    return std::exp2(std::round(std::log2(speed / mean_speed)));
}

double place_in_input(double index, double tasks) {
    return 1 + (compared_tasks - 1) * std::clamp(index / std::max(tasks - 1, 1.0), 0.0, 1.0);
}

Variables Formula::transformed(const Variables& variables) const {
    Variables terms{};
    for (std::size_t term = 0; term < 3; ++term)
        terms[term] = apply_transform(transforms[term], variables[term]);
    return terms;
}

double Formula::combine(const Variables& terms, std::array<double, 3>& slopes) const {
    const Operated inner = operate(operations[0], factors[0] * terms[0], factors[1] * terms[1]);
    const Operated outer = operate(operations[1], inner.value, factors[2] * terms[2]);
    slopes = {outer.by_left * inner.by_left * terms[0], outer.by_left * inner.by_right * terms[1],
              outer.by_right * terms[2]};
    return outer.value;
}

double Formula::value(const Variables& variables) const {
    std::array<double, 3> slopes{};
    return combine(transformed(variables), slopes);
}

std::size_t Formula::choose(std::size_t queued,
                            const std::function<Variables(std::size_t)>& at) const {
    const std::size_t compared = std::min(queued, compared_tasks);
    std::size_t best = 0;
    double lowest = never;
    for (std::size_t step = 0; step < compared; ++step) {
        const std::size_t index = step * (queued - 1) / std::max<std::size_t>(compared - 1, 1);
        if (const double priority = value(at(index)); priority < lowest) {
            lowest = priority;
            best = index;
        }
    }
    return best;
}

std::string Formula::text() const {
    const auto term = [&](std::size_t index) {
        constexpr std::array forms{"{:.3g} {}", "{:.3g} log10({})", "{:.3g} sqrt({})",
                                   "{:.3g} / {}"};
        return fmt::format(fmt::runtime(forms.at(static_cast<std::size_t>(transforms[index]))),
                           factors[index], "rvs"[index]);
    };
    const auto sign = [&](std::size_t index) {
        return "+*/"[static_cast<std::size_t>(operations[index])];
    };
    return fmt::format("(({}) {} ({})) {} ({})", term(0), sign(0), term(1), sign(1), term(2));
}

}  // namespace gruppetto::learning
