#pragma once

// A task's identity is a few bytes, and a call into the library would take longer than their hash.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace gruppetto {

// Journals store these values. XXH3's output is frozen since xxHash 0.8.
inline std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed = 0) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

// The same as for the two parts joined.
inline std::uint64_t hash_joined(std::string_view first, std::string_view second,
                                 std::uint64_t seed) {
    XXH3_state_t state{};
    XXH3_64bits_reset_withSeed(&state, seed);
    XXH3_64bits_update(&state, first.data(), first.size());
    XXH3_64bits_update(&state, second.data(), second.size());
    return XXH3_64bits_digest(&state);
}

}  // namespace gruppetto
