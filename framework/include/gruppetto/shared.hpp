#pragma once

#include <gruppetto/detail/job.hpp>

namespace gruppetto {

namespace detail {
struct Handles;
}

/// A value from Farm::share, to pass in place of a shared argument. Copies stand for the same
/// value, which nodes keep for as long as any copy lives.
template <class T>
class Shared {
public:
    const T& operator*() const noexcept { return *value_; }
    const T* operator->() const noexcept { return value_.get(); }

private:
    friend struct detail::Handles;
    Shared(std::shared_ptr<const T> value, std::shared_ptr<const detail::SharedBytes> bytes)
        : value_(std::move(value)), bytes_(std::move(bytes)) {}

    std::shared_ptr<const T> value_;
    std::shared_ptr<const detail::SharedBytes> bytes_;
};

}  // namespace gruppetto
