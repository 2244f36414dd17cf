// Admits jobs: numbers their tasks at first sight, gives those that a resume knows again their old
// numbers and results, and queues the rest.
#pragma once

#include "core/farm_state.hpp"
#include "master/jobs/earlier_run.hpp"
#include "master/jobs/kernel_identity.hpp"
#include "master/jobs/kernel_terms.hpp"
#include "master/jobs/moved_project.hpp"
#include "master/jobs/numbered_job.hpp"
#include "master/jobs/past_durations.hpp"
#include "master/jobs/past_results.hpp"
#include "master/jobs/past_tasks.hpp"
#include "master/jobs/revision.hpp"
#include "record/history.hpp"
#include "tasks/command_steps.hpp"

namespace gruppetto {

// Of the identities of commands that run there.
std::uint64_t seed_of_commands(const std::filesystem::path& workdir);

class Catalogue {
public:
    // `past` must outlive it. In a `requeued` job, failures and used retries stand.
    Catalogue(const History& past, const std::string& run_folder, const Options& options,
              bool requeued, std::optional<EarlierRun> earlier = {});

    // Fills in the job's work and its reused results, and passes on what the journal must learn.
    using Journal = std::function<void(const Entry&)>;
    void admit(NumberedJob& job, const Journal& journal);
    // In its place for a job with a table, in two steps. The first numbers the tasks and changes
    // nothing, so the caller can see to the folders of what is outdated before the journal says so.
    // An `addition` is a new task unless it has the name and the command of an earlier one. For a
    // `reload`, the journal has the list as it is, and no folder is looked at.
    enum class Purpose : std::uint8_t { start, addition, reload };
    Revision revise(const NumberedJob& job, Purpose purpose = Purpose::start);
    void admit(NumberedJob& job, const Revision& revision, const Journal& journal);
    // Only what the journal must learn of the list itself: failures stand, and nothing is queued.
    void enter(const NumberedJob& job, const Revision& revision, const Journal& journal);
    const Declarations& declared() const { return declared_; }
    const std::optional<EarlierRun>& earlier() const { return earlier_; }
    const WorkFolder& place() const { return place_; }
    const MovedProject& moved_project() const { return moved_; }
    // What the user should know of the latest job, if --history has not helped with it.
    std::optional<std::string> take_remark() { return std::exchange(remark_, {}); }

private:
    KernelIdentity identity_seeds(const NumberedJob& job);
    Work with_its_past(Work work, TaskNumber task) const;
    TaskNumber claim(const NumberedJob& job, std::uint64_t position, std::uint64_t identity,
                     const KernelIdentity& seeds);
    bool admit_block(NumberedJob& job, const KernelIdentity& seeds, const Journal& journal);
    void admit_singly(NumberedJob& job, const KernelIdentity& seeds, const Journal& journal);
    Work fresh_work_of(const NumberedJob& job) const;
    std::vector<TaskNumber> claim_own_numbers(const NumberedJob& job, std::uint64_t seed);
    void count_in(NumberedJob& job, StepId step, TaskNumber task) const;
    static const CommandSteps& sort_by_program(NumberedJob& job);
    bool reuse(NumberedJob& job, TaskNumber task, std::uint64_t position,
               detail::ItemFormat format);
    std::vector<Pace> past_paces(const NumberedJob& job, const CommandSteps& steps);
    std::vector<double> sizes_by_history(const NumberedJob& job, std::uint64_t seed);
    void list(const std::vector<TaskRange>& tasks, const Journal& journal) const;
    void queue_plainly(NumberedJob& job, const Revision& revision);
    void build_graph(NumberedJob& job, const Revision& revision);
    std::vector<Pace> past_paces(const TaskTable& table, const Revision& revision) const;
    void queue(NumberedJob& job, const Work& work, std::uint64_t position);

    const History& past_;
    Declarations declared_{past_};
    std::map<StepId, KernelIdentity> kernels_;
    KernelTerms kernel_terms_;
    WorkFolder place_;
    MovedProject moved_;
    PastTasks past_tasks_;
    bool is_requeued_;
    std::uint32_t failures_kept_;  // the most that a task which runs again starts with
    std::map<TaskNumber, AttemptEnded> standing_failures_;
    std::optional<EarlierRun> earlier_;
    std::optional<std::string> remark_;
    OwnSizes own_sizes_;
    std::map<std::string, Pace> paces_;  // by kernel; commands have no name
    PastResults results_;
    TaskNumber last_task_;
    std::uint64_t reused_end_ = 0;  // the position after the result reused last
};

}  // namespace gruppetto
