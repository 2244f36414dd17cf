// The futures of C and Fortran. A program holds their numbers, which are never used twice, so one
// that has been freed is an error and not a crash.
#pragma once

#include <gruppetto/gruppetto.h>

#include <functional>
#include <gruppetto/detail/ticket.hpp>

#include "bindings/fortran_type.hpp"

namespace gruppetto {

struct UntypedFuture {
    std::shared_ptr<detail::Ticket> ticket;
    FortranType mold{};   // of the result, if Fortran has submitted it
    std::string doubt{};  // a possible reason for a crash
};

gruppetto_future add_future(UntypedFuture future);
// These throw a UsageError that names `call` if there is no such future.
std::shared_ptr<const UntypedFuture> find_future(std::string_view call, gruppetto_future number);
void remove_future(std::string_view call, gruppetto_future number);

// Waits for the task, and hands its result to `store`. Returns the status for gruppetto_get.
int get_result(gruppetto_future number,
               const std::function<void(const UntypedFuture&, std::string_view)>& store) noexcept;

}  // namespace gruppetto
