// Lazy ranges of numbers. Clang 14 cannot compile the views of GCC 12's library, so it gets a
// stand-in.
#pragma once

#include <climits>
#include <functional>
#include <iterator>
#include <ranges>

// Gives `value_of(0)`, `value_of(1)` and so on, for as long as `goes_on` holds for the number.
template <class GoesOn, class ValueOf = std::identity>
struct CountingWhile {
    struct Iterator {
        using difference_type = long;  // NOLINT(readability-identifier-naming)
        // NOLINTNEXTLINE(readability-identifier-naming)
        using value_type = std::decay_t<std::invoke_result_t<ValueOf, long>>;

        value_type operator*() const { return range->value_of(long{number}); }
        Iterator& operator++() { return ++number, *this; }
        void operator++(int) { ++number; }
        bool operator==(std::default_sentinel_t /*end*/) const { return !range->goes_on(number); }

        const CountingWhile* range;
        long number;
    };

    Iterator begin() const { return {this, 0}; }
    std::default_sentinel_t end() const { return {}; }

    GoesOn goes_on;
    ValueOf value_of{};
};

template <class GoesOn>
auto counting_while(GoesOn goes_on) {
    return CountingWhile<GoesOn>{goes_on};
}

template <class ValueOf = std::identity>
auto counting(long count = LONG_MAX, ValueOf value_of = {}) {
#if defined(__clang__) && __clang_major__ < 16
    const auto is_below = [count](long number) { return number < count; };
    return CountingWhile<decltype(is_below), ValueOf>{is_below, value_of};
#else
    return std::views::iota(0L, count) |
           std::views::transform([value_of](long number) { return value_of(long{number}); });
#endif
}
