// Lets a runner's vectors and matrices lie in the node's one copy of a shared argument. They are
// ordinary objects with ordinary buffers, over whose pages the node's are mapped, copy-on-write.
#pragma once

#include <cstddef>
#include <string_view>

namespace gruppetto {

// Where in a page an array of the master's should start in the node's copy. It can be mapped only
// if the runner's allocator puts its own at the same place.
std::size_t page_offset_for(std::string_view array);

// Due before a runner loads a shared argument: its bytes lie in `file`, which is mapped at `start`.
void map_arrays_from(int file, const char* start);

}  // namespace gruppetto
