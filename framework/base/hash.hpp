#pragma once

#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace gruppetto {

// Journals store these values. XXH3's output is frozen since xxHash 0.8.
inline std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed = 0) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace gruppetto
