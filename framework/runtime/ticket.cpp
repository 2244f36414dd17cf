#include "runtime/ticket.hpp"

#include "base/float_environment.hpp"
#include "kernels/kernel_table.hpp"
#include "runtime/master.hpp"

namespace gruppetto::detail {

Ticket::Ticket(std::weak_ptr<Master> its_master, std::uint64_t its_farm,
               std::shared_ptr<NumberedJob> admitted)
    : master(std::move(its_master)),
      farm(its_farm),
      first_task(admitted->first_task),
      format(admitted->step() == command_step ? ItemFormat{}
                                              : kernel_entry(admitted->step()).result),
      job(std::move(admitted)),
      generation(job->generation),
      seed(job->seeds.empty() ? 0 : job->seeds[0]),
      was_reused(job->reused > 0) {}

void Ticket::end() {
    answers = std::exchange(job->answers, {});
    failure_payloads = std::exchange(job->failure_payloads, {});
    was_skipped = !job->skipped_because.empty();
    if (was_skipped) answers.errors.emplace(0, TaskError(first_task, job->skipped_because));
    receipt = job->receipt;
    job.reset();
}

std::string_view Ticket::result() const {
    std::string_view items = answers.results.begin()->second;
    return format.take(items);
}

MapNews MapNews::from(Ticket& ticket, std::uint64_t position) {
    if (auto block = ticket.answers.results.extract(position)) return {std::move(block.mapped())};
    const auto error = ticket.answers.errors.find(position);
    if (error == ticket.answers.errors.end() || (position == 0 && ticket.first_is_unfinished))
        return {.is_unfinished = true};
    return {{}, error->second, ticket.failure_payloads[position]};
}

const Answers& await(Ticket& ticket) {
    const FloatEnvironment floats(FloatsOf::library);
    if (const auto master = ticket.master.lock()) master->await(ticket);
    return ticket.answers;
}

bool await_for(Ticket& ticket, double seconds) {
    const FloatEnvironment floats(FloatsOf::library);
    const auto master = ticket.master.lock();
    return !master || master->await_for(seconds, [&] { return master->has_ended(ticket); });
}

std::string_view await_result(Ticket& ticket) {
    const Answers& answers = await(ticket);
    if (!answers.errors.empty()) throw TaskError(answers.errors.begin()->second);
    return ticket.result();
}

bool has_ended(const Ticket& ticket) {
    const FloatEnvironment floats(FloatsOf::library);
    const auto master = ticket.master.lock();
    if (!master) return true;
    const auto lock = master->lock();
    return master->has_ended(ticket);
}

bool cancel(Ticket& ticket) {
    const FloatEnvironment floats(FloatsOf::library);
    const auto master = ticket.master.lock();
    return master && master->cancel(ticket);
}

std::uint64_t first_task(const Ticket& ticket) noexcept {
    return ticket.first_task;
}

std::shared_ptr<Inbox> make_inbox() {
    return std::make_shared<Inbox>();
}

void deliver_to(const std::shared_ptr<Inbox>& inbox, const std::shared_ptr<Ticket>& ticket) {
    const FloatEnvironment floats(FloatsOf::library);
    if (!ticket->master.expired()) inbox->master = ticket->master;
    const auto master = inbox->master.lock();
    std::unique_lock<std::mutex> lock;
    if (master) lock = master->lock();
    if (ticket->job) {
        ticket->job->awaited = true;
        // Each call of gruppetto_wait_any leaves one behind.
        std::erase_if(ticket->inboxes, [](const auto& each) { return each.expired(); });
        ticket->inboxes.push_back(inbox);
    } else {
        inbox->tickets.push_back(ticket);
    }
}

std::shared_ptr<Ticket> take_from(Inbox& inbox) {
    const FloatEnvironment floats(FloatsOf::library);
    const auto master = inbox.master.lock();
    std::unique_lock<std::mutex> lock;
    if (master) {
        master->await([&] { return !inbox.tickets.empty(); });
        lock = master->lock();
    }
    std::shared_ptr<Ticket> ticket = std::move(inbox.tickets.front());
    inbox.tickets.pop_front();
    return ticket;
}

bool await_for(Inbox& inbox, double seconds) {
    const FloatEnvironment floats(FloatsOf::library);
    const auto master = inbox.master.lock();
    return !master || master->await_for(seconds, [&] { return !inbox.tickets.empty(); });
}

std::size_t cancel_all(Inbox& inbox) {
    const FloatEnvironment floats(FloatsOf::library);
    const auto master = inbox.master.lock();
    if (!master) return 0;
    return master->cancel_if([&](const Ticket& ticket) {
        return std::ranges::any_of(ticket.inboxes,
                                   [&](const auto& each) { return each.lock().get() == &inbox; });
    });
}

}  // namespace gruppetto::detail
