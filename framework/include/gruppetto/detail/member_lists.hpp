// What C++20 makes one spell out for each number of members: a list of empty braces, and a
// structured binding. Every program parses these, so the macros nest as little as they can.
#pragma once

#include <cstddef>

namespace gruppetto::detail {

constexpr std::size_t most_members = 64;

// Whether T{{}, {}, More{}...} is valid, with `count` empty braces.
template <std::size_t count>
struct BraceList {
    template <class T, class... More>
    static constexpr bool fits = requires {
        T{More{}...};
    };
};

// Calls `visit` with the members of an aggregate that has `count` of them.
template <std::size_t count>
struct Binding {
    template <class T, class Visit>
    static constexpr auto apply(T& /*value*/, Visit visit) {
        return visit();
    }
};

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define GRUPPETTO_BRACE_LIST(count, ...)                                      \
    template <>                                                               \
    struct BraceList<count> {                                                 \
        template <class T, class... More>                                     \
        static constexpr bool fits = requires { T{__VA_ARGS__, More{}...}; }; \
    };
#define GRUPPETTO_BINDING(count, ...)                        \
    template <>                                              \
    struct Binding<count> {                                  \
        template <class T, class Visit>                      \
        static constexpr auto apply(T& value, Visit visit) { \
            auto& [__VA_ARGS__] = value;                     \
            return visit(__VA_ARGS__);                       \
        }                                                    \
    };
#define GRUPPETTO_BRACES(name) {}
#define GRUPPETTO_NAME(name) name

// Spells the eight lists that add the items of row `r` to the `n` items before them.
#define GRUPPETTO_ROW(spell, x, r, n, ...)                                                  \
    spell(n + 1, __VA_ARGS__ x(r##_1))                                                       \
    spell(n + 2, __VA_ARGS__ x(r##_1), x(r##_2))                                              \
    spell(n + 3, __VA_ARGS__ x(r##_1), x(r##_2), x(r##_3))                                     \
    spell(n + 4, __VA_ARGS__ x(r##_1), x(r##_2), x(r##_3), x(r##_4))                            \
    spell(n + 5, __VA_ARGS__ x(r##_1), x(r##_2), x(r##_3), x(r##_4), x(r##_5))                   \
    spell(n + 6, __VA_ARGS__ x(r##_1), x(r##_2), x(r##_3), x(r##_4), x(r##_5), x(r##_6))          \
    spell(n + 7, __VA_ARGS__ x(r##_1), x(r##_2), x(r##_3), x(r##_4), x(r##_5), x(r##_6), x(r##_7)) \
    spell(n + 8, __VA_ARGS__ x(r##_1), x(r##_2), x(r##_3), x(r##_4), x(r##_5), x(r##_6), x(r##_7), x(r##_8))
#define GRUPPETTO_8(x, r) x(r##_1), x(r##_2), x(r##_3), x(r##_4), x(r##_5), x(r##_6), x(r##_7), x(r##_8),
#define GRUPPETTO_16(x, r, s) GRUPPETTO_8(x, r) GRUPPETTO_8(x, s)
#define GRUPPETTO_32(x) GRUPPETTO_16(x, a, b) GRUPPETTO_16(x, c, d)
#define GRUPPETTO_ROWS(spell, x)                                             \
    GRUPPETTO_ROW(spell, x, a, 0, )                                          \
    GRUPPETTO_ROW(spell, x, b, 8, GRUPPETTO_8(x, a))                         \
    GRUPPETTO_ROW(spell, x, c, 16, GRUPPETTO_16(x, a, b))                    \
    GRUPPETTO_ROW(spell, x, d, 24, GRUPPETTO_16(x, a, b) GRUPPETTO_8(x, c))  \
    GRUPPETTO_ROW(spell, x, e, 32, GRUPPETTO_32(x))                          \
    GRUPPETTO_ROW(spell, x, f, 40, GRUPPETTO_32(x) GRUPPETTO_8(x, e))        \
    GRUPPETTO_ROW(spell, x, g, 48, GRUPPETTO_32(x) GRUPPETTO_16(x, e, f))    \
    GRUPPETTO_ROW(spell, x, h, 56, GRUPPETTO_32(x) GRUPPETTO_16(x, e, f) GRUPPETTO_8(x, g))
// NOLINTEND(bugprone-macro-parentheses)

GRUPPETTO_ROWS(GRUPPETTO_BRACE_LIST, GRUPPETTO_BRACES)
GRUPPETTO_ROWS(GRUPPETTO_BINDING, GRUPPETTO_NAME)
// clang-format on

#undef GRUPPETTO_BRACE_LIST
#undef GRUPPETTO_BINDING
#undef GRUPPETTO_BRACES
#undef GRUPPETTO_NAME
#undef GRUPPETTO_ROW
#undef GRUPPETTO_8
#undef GRUPPETTO_16
#undef GRUPPETTO_32
#undef GRUPPETTO_ROWS

}  // namespace gruppetto::detail
