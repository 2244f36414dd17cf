// A class with the name of one in callables.cpp.
#include <gruppetto/gruppetto.hpp>

namespace {

struct Line {
    double height;

    double at(double /*x*/) const { return height; }
};

}  // namespace

double on_other_line(gruppetto::Farm& farm) {
    return farm.map<&Line::at>({1}, Line{77})[0];
}
