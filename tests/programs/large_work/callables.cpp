// Member functions, functors and lambdas as kernels.

#include "programs.hpp"

double on_other_line(Farm& farm);

namespace {

struct Line {
    double slope;
    double offset;

    double at(double x) const { return slope * x + offset; }
    double scaled(double x, int factor, Task& task) const noexcept {
        task.progress(1, 1);
        return at(x) * factor;
    }
    double root() { return slope = -offset / slope; }
};

struct Square {
    int operator()(int x) { return x * x; }
};

struct Scale {
    int factor;
    int operator()(int x) const { return x * factor; }
};

std::size_t append_and_count(std::string& text, std::string_view more) {
    return text.append(more).size();
}

void callables(Farm& farm) {
    const Line line{2, 1};
    const auto negate = [](int x) { return -x; };
    std::cout << farm.map<&Line::at>({1, 2}, line)[1] << ' '
              << farm.submit<&Line::scaled>(1, farm.share(line), 10).get() << ' '
              << farm.map<&Line::root>(std::vector{line})[0] << ' ' << farm.map<Square{}>({3})[0]
              << ' ' << farm.map<Scale{2}>({3})[0] << ' ' << farm.map<Scale{5}>({3})[0] << ' '
              << farm.map<negate>({3})[0] << ' ' << farm.map<append_and_count>({"ab"}, "cde")[0]
              << ' ' << on_other_line(farm) << '\n';
}

}  // namespace

Programs callable_programs() {
    return {{"callables", callables}};
}
