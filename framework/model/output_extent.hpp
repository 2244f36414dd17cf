#pragma once

#include "model/ids.hpp"

namespace gruppetto {

// A piece of what one task printed, in the run's output file.
struct OutputExtent {
    TaskNumber task = 0;
    bool is_error_stream = false;
    std::uint64_t offset = 0;
    std::uint32_t size = 0;
    std::uint64_t hash = 0;

    void fields(auto& visit) { visit(task, is_error_stream, offset, size, hash); }
};

}  // namespace gruppetto
