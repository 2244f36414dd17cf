// One program before and after an edit, which puts other kernels in the place of the first ones.
#include <fstream>
#include <gruppetto/gruppetto.hpp>
#include <iostream>

int call_other_twin(gruppetto::Farm& farm, int number);

namespace {

template <class Value>
Value logged(const char* kernel, Value value) {
    std::ofstream("log", std::ios::app) << kernel << '\n';
    return value;
}

template <int factor>
int times(int number) {
    return logged("times", factor * number);
}

#ifdef EDITED
int kept(int number, gruppetto::Task& /*task*/) noexcept {
    return logged("kept", number + 1);
}
float retyped(int number) {
    return static_cast<float>(number) / 2;
}
#else
int kept(int number) {
    return logged("kept", number + 1);
}
int retyped(int number) {
    return number / 2;
}
#endif

}  // namespace

#ifndef EDITED
static int twin(int number) {
    return logged("twin", 2 * number);
}
#endif

int main(int argc, char** argv) {
    gruppetto::Farm farm(argc, argv);
    const auto show = [](const char* name, auto value) {
        std::cout << name << ' ' << value << '\n';
    };
#ifndef EDITED
    constexpr auto square = [](int number) { return logged("square", number * number); };
    show("square", farm.map<square>({3})[0]);
    show("twin", farm.map<twin>({3})[0]);
    show("times<10>", farm.map<times<10>>({3})[0]);
#endif
    constexpr auto cube = [](int number) { return logged("cube", number * number * number); };
    show("cube", farm.map<cube>({3})[0]);
    show("other twin", call_other_twin(farm, 3));
    show("times<100>", farm.map<times<100>>({3})[0]);
    show("kept", farm.map<kept>({3})[0]);
    show("retyped", farm.map<retyped>({3})[0]);
}
