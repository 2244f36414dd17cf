// Holds back the tasks that take futures until those have ended, and their folders are in place.
// It need not wait for the journal, which has a parent's result before anything of its child.
// The master's lock guards it.
#pragma once

#include "master/run.hpp"
#include "runtime/ticket.hpp"

namespace gruppetto {

class FutureGraph {
public:
    FutureGraph(Run& run, std::uint64_t farm) : run_(run), farm_(farm) {}

    // For each job that the run has started.
    void add(const std::shared_ptr<detail::Ticket>& ticket);
    void note_end(const std::shared_ptr<detail::Ticket>& ticket);
    // Releases or skips the tasks whose turn has come, until that time. Returns whether it did any.
    bool advance(Seconds until);
    bool has_work() const { return !ended_.empty(); }

private:
    bool has_files_in_place(detail::Ticket& parent);
    void pass_on(const detail::Ticket& parent, detail::Ticket& child);
    void count_down(detail::Ticket& child);

    Run& run_;
    std::uint64_t farm_;
    std::vector<std::shared_ptr<detail::Ticket>> ended_;  // that have children to tell
};

}  // namespace gruppetto
