#include <gruppetto/detail/slicing.hpp>

#include <fmt/format.h>

#include <boost/core/demangle.hpp>
#include <stdexcept>

namespace gruppetto {

void detail::throw_sliced(const std::type_info& derived, const std::type_info& base) {
    throw std::invalid_argument(
        fmt::format("a {0} would travel as its base {1}, without its overrides; write {0} in place "
                    "of the base, or a std::variant of such classes",
                    boost::core::demangle(derived.name()), boost::core::demangle(base.name())));
}

}  // namespace gruppetto
