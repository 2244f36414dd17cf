// The jobs that have been started and have not ended: calls of map, and submitted tasks.
#pragma once

#include <set>
#include <unordered_map>

#include "master/jobs/catalogue.hpp"

namespace gruppetto {

class OpenJobs {
public:
    // Since there last was no open job.
    struct Tally {
        Seconds since = 0;
        StepId step{};  // of the latest job
        std::uint64_t tasks = 0;
        std::uint64_t reused = 0;
        std::uint64_t succeeded = 0;
        std::uint64_t failed = 0;
        std::uint64_t skipped = 0;
        std::uint64_t cancelled = 0;

        std::uint64_t ended() const { return reused + succeeded + failed + skipped + cancelled; }
    };

    void add(NumberedJob& job, Seconds now);
    bool empty() const { return singles_.empty() && maps_.empty(); }
    std::vector<NumberedJob*> all() const;
    // Null once the task's job has ended.
    NumberedJob* running(TaskNumber task) const;
    const Tally& tally() const { return tally_; }
    Tally all_so_far() const;
    // Of all jobs so far.
    const std::map<StepId, StepCount>& steps() const { return steps_; }
    std::string name_of(StepId step) const;
    // Whether any job but this one is open.
    bool has_other_than(const NumberedJob& job) const;

    // For each attempt that settles tasks.
    void settle(NumberedJob& job, const AttemptFact& attempt, std::string_view results,
                const std::string& cause);
    void reopen(TaskNumber task);
    void set_skipped(NumberedJob& job, std::uint64_t position, bool is_skipped);
    // By a request, which leaves the task in the run.
    void note_cancelled(NumberedJob& job, TaskNumber task);
    // Its tasks that have no answer yet no longer count.
    void remove(NumberedJob& job);
    // Whether the program may well submit more as soon as these futures end. A count of the open
    // ones then says nothing of the work that is left.
    bool may_be_window(std::uint64_t workers) const {
        return futures_ > 0 && tally_.ended() - ended_at_last_future_ <= workers;
    }
    // Removes and returns the jobs whose answers are all there, unless it is too early to pass on
    // one of their failures. `kept` stays in any case, and may be null.
    std::vector<NumberedJob*> take_ended(
        Seconds now, const std::function<std::optional<Seconds>(TaskNumber)>& time_to_doubt,
        const NumberedJob* kept = nullptr);

private:
    void review(NumberedJob& job);
    void unlist(NumberedJob& job);

    std::unordered_map<TaskNumber, NumberedJob*> singles_;  // and the tasks of added jobs
    std::vector<NumberedJob*> maps_;                        // and the parts of streams
    std::vector<NumberedJob*> answered_;                    // in the order in which they were
    Tally tally_;
    Tally earlier_;
    std::uint64_t futures_ = 0;
    std::uint64_t ended_at_last_future_ = 0;  // tasks of the tally
    std::map<StepId, StepCount> steps_;
    std::vector<std::string> step_names_;  // of commands
};

}  // namespace gruppetto
