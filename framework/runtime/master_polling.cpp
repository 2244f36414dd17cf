// The master's calls for an interpreter, on the user's threads. None waits for long.
#include "runtime/master.hpp"

namespace gruppetto {

std::shared_ptr<detail::Ticket> Master::start_map(Submission submission) {
    std::unique_lock lock(mutex_, std::defer_lock);
    const auto job = std::make_shared<NumberedJob>(std::move(submission));
    job->awaited = true;
    auto ticket = start(job, lock);
    // The master's thread is left asleep, as the caller is likely to ask for the results next.
    drive([this] { session_.flush(); });
    return ticket;
}

bool Master::poll(std::unique_lock<std::mutex>& lock, Seconds limit,
                  const std::function<bool()>& done) {
    drive_briefly(done);
    bool is_done = done();
    if (!is_done) {
        wake_master();
        is_done = for_user_.wait_for(lock, std::chrono::duration<double>(limit), done);
    }
    users_spinner_.end_wait();
    return is_done;
}

std::optional<detail::MapNews> Master::poll_map(detail::Ticket& ticket, std::uint64_t position,
                                                Seconds limit) {
    auto lock = this->lock();
    // A failure that may be its worker's is given the same time as at a job's end.
    const auto has_failed = [&](const NumberedJob& job) {
        const auto error = job.answers.errors.find(position);
        if (error == job.answers.errors.end() || !takes_jobs()) return false;
        const Seconds now = run_.state().now;
        ticket.failure_seen_at = std::min(ticket.failure_seen_at, now);
        const auto doubt = run_.core().time_to_doubt(error->second.task());
        return now >= ticket.failure_seen_at + doubt.value_or(0);
    };
    ++streams_;
    const bool has_news = poll(lock, limit, [&] {
        return !ticket.job || ticket.job->answers.results.contains(position) ||
               has_failed(*ticket.job);
    });
    --streams_;
    if (!has_news) return std::nullopt;

    ticket.failure_seen_at = never;
    const std::shared_ptr<Receipt> receipt = ticket.job ? ticket.job->receipt : ticket.receipt;
    detail::MapNews news;
    if (!ticket.job) {
        news = detail::MapNews::from(ticket, position);
    } else if (auto block = ticket.job->answers.results.extract(position)) {
        news.results = std::move(block.mapped());
    } else {
        news.error = ticket.job->answers.errors.at(position);
        news.failure_payload = ticket.job->failure_payloads[position];
        run_.core().confirm_failure(news.error->task());
    }
    const bool is_open = takes_jobs();
    lock.unlock();
    if (is_open) await_published(receipt.get());
    return news;
}

void Master::give_up_map(detail::Ticket& ticket) {
    const auto lock = this->lock();
    if (!ticket.job) return;
    drive([&] {
        run_.give_up(*ticket.job);
        end_job(*ticket.job);
    });
    wake_master();
}

std::deque<std::shared_ptr<detail::Ticket>> Master::poll_inbox(detail::Inbox& inbox,
                                                               Seconds limit) {
    auto lock = this->lock();
    poll(lock, limit, [&] { return !inbox.tickets.empty(); });
    auto ended = std::exchange(inbox.tickets, {});
    const bool is_open = takes_jobs();
    lock.unlock();
    if (!is_open || ended.empty()) return ended;
    await_published(nullptr);
    for (const auto& ticket : ended) {
        if (ticket->receipt) await_published(ticket->receipt.get());
    }
    return ended;
}

bool Master::poll_first_worker(Seconds limit) {
    auto lock = this->lock();
    const FarmState& state = run_.state();
    ++streams_;
    const bool is_ready = poll(lock, limit, [&] {
        return state.workers.enrolled() == 0 ||
               (state.workers.usable() > 0 && !state.awaits_probes);
    });
    --streams_;
    return is_ready;
}

bool Master::poll_end(Seconds limit) {
    auto lock = this->lock();
    run_.expect_no_more();
    return poll(lock, limit, [this] { return tickets_.empty(); });
}

}  // namespace gruppetto
