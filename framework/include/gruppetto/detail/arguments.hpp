// What a caller passes, as the bytes of what the kernel takes.
#pragma once

#include <gruppetto/future.hpp>
#include <gruppetto/shared.hpp>

namespace gruppetto::detail {

// Opens and makes the public handles, whose insides are private.
struct Handles {
    template <class T>
    static const std::shared_ptr<Ticket>& ticket_of(const Future<T>& future) {
        return future.ticket_;
    }
    template <class T>
    static Future<T> future_of(std::shared_ptr<Ticket> ticket) {
        return Future<T>(std::move(ticket));
    }
    template <class T>
    static const std::shared_ptr<const SharedBytes>& bytes_in(const Shared<T>& shared) {
        return shared.bytes_;
    }
    template <class T>
    static Shared<T> share(std::shared_ptr<const T> value) {
        Pieces pieces;
        detail::save(pieces, *value);
        return {value, seal(std::move(pieces), value)};
    }
};

template <class T>
constexpr bool is_future = is_a<T, Future>;
template <class T>
concept Futures = is_future<T> || is_future<std::ranges::range_value_t<T>>;

// A vector or a string that is filled from another kind of range, or from futures.
template <class Wanted, class Given>
concept GatheredFrom = (is_a<Wanted, std::vector> ||
                        is_a<Wanted, std::basic_string>)&&std::ranges::forward_range<const Given> &&
                       !std::is_convertible_v<const Given&, Wanted>;

template <class Wanted, class Out, class Given>
void save_gathered(Out& out, const Given& range);

// A future leaves a gap in Pieces. For a string, it is waited for.
template <class Wanted, class Out, class Given>
void save_as(Out& out, const Given& value) {
    if constexpr (std::is_same_v<Wanted, Given>) {
        detail::save(out, value);
    } else if constexpr (is_a<Given, Shared>) {
        save_as<Wanted>(out, *value);
    } else if constexpr (is_future<Given>) {
        static_assert(std::is_same_v<Given, Future<Wanted>>,
                      "gruppetto: a future stands only for a parameter of its own type; change one "
                      "of the kernels, or pass future.get()");
        if constexpr (std::is_same_v<Out, Pieces>) {
            out.gaps.push_back({out.copies.size(), {}, Handles::ticket_of(value)});
        } else {
            out.append(await_result(*Handles::ticket_of(value)));
        }
    } else if constexpr (GatheredFrom<Wanted, Given>) {
        save_gathered<Wanted>(out, value);
    } else {
        constexpr bool fits = std::is_convertible_v<const Given&, Wanted>;
        static_assert(fits,
                      "gruppetto: an input or shared argument does not fit the kernel's parameter");
        if constexpr (fits) {
            check_not_sliced<Wanted>(value);
            detail::save(copies_in(out), static_cast<Wanted>(value));
        }
    }
}

template <class Wanted, class Out, class Given>
void save_gathered(Out& out, const Given& range) {
    using Element = typename Wanted::value_type;
    const auto count = static_cast<std::uint64_t>(std::ranges::distance(range));
    if constexpr (Numbers<Wanted> && std::ranges::contiguous_range<const Given> &&
                  std::is_same_v<Wanted, std::vector<std::ranges::range_value_t<Given>>>) {
        save_array(out, count,
                   {reinterpret_cast<const char*>(std::data(range)), count * sizeof(Element)});
    } else if constexpr (Futures<Given>) {
        detail::save(out, count);
        for (const auto& future : range) save_as<Element>(out, future);
    } else {
        detail::save(out, count);
        for (const auto& element : range) save_as<Element>(copies_in(out), element);
    }
}

// Whether a call returns before its futures have ended, or first waits for them.
enum class Waiting : std::uint8_t { later, now };

template <class Wanted, Waiting waiting, class Given>
std::shared_ptr<const SharedBytes> shared_argument(const Given& value) {
    if constexpr (std::is_same_v<Given, Shared<Wanted>>) {
        return Handles::bytes_in(value);
    } else {
        static_assert(!is_a<Given, Shared>,
                      "gruppetto: share a value of the very type that the kernel takes");
        Pieces pieces;
        if constexpr (Futures<Given> && waiting == Waiting::now) {
            save_as<Wanted>(pieces.copies, value);
        } else if constexpr (!is_a<Given, Shared>) {
            save_as<Wanted>(pieces, value);
        }
        return seal(std::move(pieces));
    }
}

}  // namespace gruppetto::detail
