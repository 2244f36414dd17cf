// What a caller holds of a job. The master's lock guards both of these.
#pragma once

#include <atomic>
#include <deque>
#include <gruppetto/detail/ticket.hpp>

#include "base/seconds.hpp"

namespace gruppetto {
class Master;
class NumberedJob;
struct Receipt;
}  // namespace gruppetto

namespace gruppetto::detail {

struct Ticket {
    // For a job that has been admitted.
    Ticket(std::weak_ptr<Master> its_master, std::uint64_t its_farm,
           std::shared_ptr<NumberedJob> admitted);
    // Takes what the job has come to, and lets go of it.
    void end();
    // The bytes of its first result.
    std::string_view result() const;

    std::weak_ptr<Master> master;  // none after run_on or with --serial: the job has ended then
    std::uint64_t farm;            // as Runtime::id()
    std::uint64_t first_task;
    ItemFormat format;                                        // of its results
    std::shared_ptr<NumberedJob> job;                         // until it has ended
    Answers answers{};                                        // from then on
    std::shared_ptr<Receipt> receipt{};                       // likewise, if it has files or output
    std::map<std::uint64_t, std::string> failure_payloads{};  // likewise
    bool first_is_unfinished = false;  // its first task's error only says that the farm has ended
    Seconds failure_seen_at = never;   // by Master::poll_map
    std::vector<std::weak_ptr<Inbox>> inboxes{};

    // For the tasks that take this future.
    std::uint32_t generation;
    std::uint64_t seed;
    bool was_reused;
    bool was_skipped = false;
    std::vector<std::weak_ptr<Ticket>> children{};
    std::shared_ptr<std::atomic<bool>> files_are_in_place{};  // once a child has asked
    std::weak_ptr<const SharedBytes> as_shared{};
    std::size_t open_parents = 0;
};

// What has become of a map's task, and of those that follow it.
struct MapNews {
    std::string results{};
    std::optional<TaskError> error{};
    std::string failure_payload{};
    bool is_unfinished = false;  // the job has ended without it

    // For a job that has ended. It takes the results from the ticket.
    static MapNews from(Ticket& ticket, std::uint64_t position);
};

struct Inbox {
    std::weak_ptr<Master> master;
    std::deque<std::shared_ptr<Ticket>> tickets;
};

}  // namespace gruppetto::detail
