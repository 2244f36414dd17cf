#pragma once

#include "base/seconds.hpp"
#include "model/ids.hpp"

namespace gruppetto {

// A real fault that `--inject` asks for.
struct Injection {
    enum class Fault : std::uint8_t { slow, freeze, kill, slow_cpu };
    Fault fault{};
    WorkerId worker{};
    double factor = 1;
    Seconds at = 0;

    void fields(auto& visit) { visit(fault, worker, factor, at); }
};

}  // namespace gruppetto
