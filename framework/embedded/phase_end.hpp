// How a phase has ended, in a form that lets the other ranks end it in the same way.
#pragma once

#include <exception>

#include "base/bytes.hpp"

namespace gruppetto {

// A phase in C or Fortran has returned a status other than 0.
struct PhaseStatus : std::runtime_error {
    PhaseStatus(int returned, const std::string& words) : runtime_error(words), status(returned) {}

    int status;
};

struct PhaseEnd {
    enum class Kind : std::uint8_t { success, bad_argument, stopped, task_error, status, other };

    Kind kind = Kind::success;
    std::string words{};
    std::int64_t number = 0;  // the task, or the status

    // Success if `error` is null.
    static PhaseEnd of(const std::exception_ptr& error);
    void throw_if_failed() const;

    void fields(auto& visit) { visit(kind, words, number); }
};

}  // namespace gruppetto
