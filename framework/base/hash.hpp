#pragma once

// Inlined, because a task's identity is so few bytes that a library call would cost more than
// hashing them.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace gruppetto {

// Journals store these values. XXH3's output is frozen since xxHash 0.8.
inline std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed = 0) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

inline std::uint64_t hash_number(std::uint64_t number, std::uint64_t seed) {
    return XXH3_64bits_withSeed(&number, sizeof number, seed);
}

// Equal to hash_bytes of the parts joined, without copying them.
inline std::uint64_t hash_joined(std::span<const std::string_view> parts, std::uint64_t seed = 0) {
    if (parts.size() == 1) return hash_bytes(parts[0], seed);
    XXH3_state_t state{};
    XXH3_64bits_reset_withSeed(&state, seed);
    for (const std::string_view part : parts) XXH3_64bits_update(&state, part.data(), part.size());
    return XXH3_64bits_digest(&state);
}

}  // namespace gruppetto
