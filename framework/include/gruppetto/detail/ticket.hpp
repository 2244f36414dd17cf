// The library's side of a Future.
#pragma once

#include <gruppetto/detail/job.hpp>

namespace gruppetto::detail {

struct Ticket;  // of a job that was submitted
struct Inbox;   // of tickets whose jobs have ended

const Answers& await(Ticket& ticket);
bool has_ended(const Ticket& ticket);
bool cancel(Ticket& ticket);
std::uint64_t first_task(const Ticket& ticket) noexcept;

std::shared_ptr<Inbox> make_inbox();
// Now if its job has ended, else when it does.
void deliver_to(const std::shared_ptr<Inbox>& inbox, const std::shared_ptr<Ticket>& ticket);
// Waits, so a ticket must be on its way.
std::shared_ptr<Ticket> take_from(Inbox& inbox);

}  // namespace gruppetto::detail
