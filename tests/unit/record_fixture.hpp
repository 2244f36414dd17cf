// Writes a journal entry by entry.
#pragma once

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "record/summary.hpp"

namespace gruppetto {

using Statuses = std::vector<TaskStatus>;

struct Try {
    TaskNumber task = 1;
    std::uint32_t worker = 1;
    Outcome outcome = Outcome::succeeded;
    Seconds start = 0;
    Seconds end = 1;
    Seconds cpu_seconds = 0;
    bool copy = false;
};

// Its hosts have 4 CPUs and draw 100 to 300 W, so a CPU second costs 50 J.
class Record : public testing::Test {
protected:
    void add(const Entry& entry) { append_record(journal, journal.size(), entry); }

    void start_session(Seconds time = 0, const std::vector<std::string>& hosts = {"a", "a"}) {
        SessionStarted started;
        started.session = ++session;
        started.time = time;
        started.policy = "iqr";
        started.idle_watts = 100;
        started.peak_watts = 300;
        started.master_host = "a";
        add(started);
        std::uint32_t rank = 0;
        for (const std::string& host : hosts) add(WorkerEnrolled{WorkerId{++rank}, host, "0-3", 4});
    }

    void end_session(Seconds time, bool complete = true) {
        SessionEnded ended;
        ended.time = time;
        ended.complete = complete;
        add(ended);
    }

    void add_tasks(TaskNumber first, std::size_t count) {
        add(TasksAdded{first, std::string(8 * count, 'i'), "work", 0});
    }

    AttemptEnded attempt(const Try& what) const {
        AttemptEnded ended;
        ended.session = session;
        ended.attempt = {.tasks = {what.task, 1},
                         .number = 1,
                         .worker = WorkerId{what.worker},
                         .outcome = what.outcome,
                         .copy = what.copy,
                         .failed_for_good = what.outcome == Outcome::failed,
                         .dispatched = what.start,
                         .start = what.start,
                         .end = what.end,
                         .cpu_seconds = what.cpu_seconds};
        return ended;
    }

    History history() const { return {journal, output_size}; }
    std::string summary_text() const { return join(describe(summarise(history())), "\n"); }

    Statuses statuses() const {
        const History read = history();
        Statuses all;
        for (TaskNumber task = 1; task <= read.last_task(); ++task)
            all.push_back(read.status(task));
        return all;
    }

    Bytes journal = journal_header();
    std::uint32_t session = 0;
    std::uint64_t output_size = 100;
};

}  // namespace gruppetto
