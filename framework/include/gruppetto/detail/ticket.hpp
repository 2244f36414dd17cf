// The library's side of a Future.
#pragma once

#include <gruppetto/detail/job.hpp>

namespace gruppetto::detail {

struct Ticket;  // stands for a job that was submitted
struct Inbox;   // collects the tickets whose jobs have ended

const Answers& await(Ticket& ticket);
// Whether the job has ended in that time.
bool await_for(Ticket& ticket, double seconds);
// The bytes of its one task's result. Throws TaskError.
std::string_view await_result(Ticket& ticket);
bool has_ended(const Ticket& ticket);
bool cancel(Ticket& ticket);
std::uint64_t first_task(const Ticket& ticket) noexcept;

std::shared_ptr<Inbox> make_inbox();
// Puts the ticket in the inbox: at once if its job has ended, or else when it does.
void deliver_to(const std::shared_ptr<Inbox>& inbox, const std::shared_ptr<Ticket>& ticket);
// Waits for a ticket. Call it only if one has been, or will be, delivered.
std::shared_ptr<Ticket> take_from(Inbox& inbox);
// Whether a ticket is there, or has come in that time.
bool await_for(Inbox& inbox, double seconds);
// Those that have yet to be delivered. Returns their number.
std::size_t cancel_all(Inbox& inbox);

}  // namespace gruppetto::detail
