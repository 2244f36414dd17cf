#include "master/jobs/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/hash.hpp"
#include "kernels/kernel_table.hpp"
#include "record/declared_sizes.hpp"

namespace gruppetto {
namespace {

constexpr std::uint64_t input_bytes_per_batch = 1U << 20U;
// A larger one that waited at its worker would cost the node more in fresh memory than it saves.
constexpr std::size_t largest_input_sent_ahead = 32U << 20U;
// Damage to an entry loses its tasks' identities, so entries are small.
constexpr std::uint64_t kernels_per_entry = 4096;
constexpr std::size_t sizes_per_entry = kernels_per_entry;

// Each of them needs a Work of its own.
std::size_t runs_of_equal_size(const std::vector<double>& sizes) {
    std::size_t runs = 0;
    for (std::size_t index = 0; index < sizes.size(); ++index)
        runs += index == 0 || sizes[index] != sizes[index - 1] ? 1U : 0U;
    return runs;
}

// Sets the step of a task whose size is set, and what the past leads one to expect of it.
void describe_step(Work& work, const NumberedJob& job, std::uint64_t position,
                   const CommandSteps& steps, const std::vector<Pace>& paces) {
    const StepId among_steps = steps.size() == 1 ? StepId{} : steps.step_of(job.input(position));
    if (job.step() == command_step) work.step = among_steps;
    work.expected_seconds = paces[index_of(among_steps)].expected(work.size);
}

std::uint64_t identity_at(const NumberedJob& job, std::uint64_t position, std::uint64_t seed,
                          const std::map<std::uint64_t, std::uint64_t>& of_borrowed) {
    const auto hashed = of_borrowed.find(position);
    return hashed != of_borrowed.end() ? hashed->second : job.identity(position, seed);
}

std::uint64_t most_held_of(const NumberedJob& job) {
    return job.step() == command_step ? most_held_commands : 1;
}

// A stream's results may be far more than the memory holds, so they stay in the journal's pages.
void refer_to(std::vector<StoredResults>& all, StoredResults next, bool follows_last) {
    std::string_view* const last = follows_last ? &all.back().bytes : nullptr;
    if (last == nullptr || last->data() + last->size() != next.bytes.data())
        return all.push_back(next);
    *last = {last->data(), last->size() + next.bytes.size()};
}

// What a session has to say again about tasks that an earlier one knew.
struct KnownTasks {
    TasksRequeued again;
    TasksCancelled still_cancelled;

    void note(TaskNumber task, TaskStatus status, bool stands) {
        if (status == TaskStatus::cancelled) append_task(still_cancelled.ranges, task);
        if (task != 0 && !stands) append_task(again.ranges, task);
    }
    void write(const Catalogue::Journal& journal) const {
        if (!again.ranges.empty()) journal(again);
        if (!still_cancelled.ranges.empty()) journal(still_cancelled);
    }
};

}  // namespace

std::uint64_t seed_of_commands(const std::filesystem::path& workdir) {
    return hash_bytes(workdir.native());
}

Catalogue::Catalogue(const History& past, const std::string& run_folder, const Options& options,
                     bool requeued, std::optional<EarlierRun> earlier)
    : past_(past),
      kernel_terms_(options),
      place_{options.workdir, run_folder, past_.last_task() + 1},
      moved_(past_, place_),
      past_tasks_(past_, declared_, moved_, options.seed.has_value()),
      is_requeued_(requeued),
      failures_kept_(requeued ? static_cast<std::uint32_t>(options.retries) : 0),
      earlier_(std::move(earlier)),
      own_sizes_(past),
      last_task_(past_.last_task()) {
    if (requeued) standing_failures_ = past.final_failures();
    // Those that a person's resume had yet to reach are still owed their new try.
    std::erase_if(standing_failures_,
                  [&](const auto& failure) { return past.failures(failure.first) == 0; });
    const bool kernels = past.has_kernels();
    const DeclaredSizes sizes(past);
    PageTrimmer pages(past);
    past.replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        pages.note_read(ended.results.size());
        const TaskRange tasks = ended.attempt.tasks;
        if (past.status(tasks.first) != TaskStatus::absent &&
            ended.attempt.outcome == Outcome::succeeded) {
            paces_[std::string(kernels ? past_tasks_.group_of(tasks.first).name : "")].add(
                ended.attempt.seconds_each(), sizes[tasks.first]);
        }
        if (kernels) results_.take(ended);
    });
}

KernelIdentity Catalogue::identity_seeds(const NumberedJob& job) {
    if (job.step() == command_step) return {seed_of_commands(place_.workdir), std::nullopt};
    if (job.keys()) return {job.keys()->function, std::nullopt};
    if (!kernels_.contains(job.step())) kernels_[job.step()] = identify_kernel(job.step(), past_);
    KernelIdentity seeds = kernels_[job.step()];
    for (const std::uint64_t argument : job.shared_hashes()) {
        seeds.seed = hash_number(argument, seeds.seed);
        if (seeds.seed_by_name) seeds.seed_by_name = hash_number(argument, *seeds.seed_by_name);
    }
    return seeds;
}

// One for each of the job's steps.
std::vector<Pace> Catalogue::past_paces(const NumberedJob& job, const CommandSteps& steps) {
    if (steps.size() == 1) {
        Pace& pace = paces_[job.step() == command_step ? "" : kernel_name(job.step())];
        pace.settle();
        return {pace};
    }
    std::vector<Pace> paces(steps.size());
    const DeclaredSizes sizes(past_);
    past_.replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        const TaskNumber task = ended.attempt.tasks.first;
        if (ended.attempt.outcome != Outcome::succeeded || past_.status(task) == TaskStatus::absent)
            return;
        paces[index_of(steps.step_of(past_tasks_.group_of(task).name))].add(
            ended.attempt.seconds_each(), sizes[task]);
    });
    for (Pace& pace : paces) pace.settle();
    return paces;
}

std::vector<double> Catalogue::sizes_by_history(const NumberedJob& job, std::uint64_t seed) {
    if (!earlier_ || job.count() == 0 || job.is_streamed()) return {};
    EarlierRun::Sizes sizes = earlier_->sizes_of(job, seed);
    if (!sizes.knows_a_task) {
        remark_ =
            fmt::format("--history {} has none of these tasks, so it cannot tell their lengths",
                        earlier_->name());
    }
    return std::move(sizes.by_position);
}

void Catalogue::queue(NumberedJob& job, const Work& work, std::uint64_t position) {
    const TaskNumber task = work.tasks.first;
    const std::size_t size = job.inputs(position, 1).size() + job.borrowed(position).size();
    static_assert(detail::smallest_borrowed >= input_bytes_per_batch);
    const std::uint64_t largest_batch =
        job.step() == command_step
            ? 1
            : std::max<std::uint64_t>(input_bytes_per_batch >> (std::bit_width(size) - 1), 1);
    if (job.add_queued(task, position)) {
        Work& last = job.work.back();
        // Inputs of very different sizes are kept apart, so that no batch of large ones is huge.
        const bool alike = (largest_batch == 1) == (last.largest_batch == 1) &&
                           largest_batch * 16 > last.largest_batch &&
                           largest_batch < last.largest_batch * 16;
        if (last.step == work.step && last.attempts == work.attempts &&
            !std::islessgreater(last.size, work.size) && last.failures == work.failures &&
            last.losses == work.losses && alike) {
            ++last.tasks.count;
            return;
        }
    }
    Work& added = job.work.emplace_back(work);
    added.largest_batch = work.losses > 0 ? 1 : largest_batch;
    if (size > largest_input_sent_ahead) added.most_held = 0;
}

// Whether what the past knows of the task stands, so that it need not run.
bool Catalogue::reuse(NumberedJob& job, TaskNumber task, std::uint64_t position,
                      detail::ItemFormat format) {
    if (const auto failure = standing_failures_.find(task); failure != standing_failures_.end()) {
        job.answers.errors.emplace(position, TaskError(task, failure->second.cause));
        job.note_payload(position, failure->second.results);
        if (!job.lineage()) job.note_standing(task, position);
        return true;
    }
    if (past_.status(task) == TaskStatus::cancelled) {
        job.note_cancelled(task, position);
        return true;
    }
    if (past_.status(task) != TaskStatus::succeeded) return false;
    if (job.lineage() && !job.lineage()->parents_stand) return false;
    if (job.step() != command_step) {
        if (past_tasks_.group_of(task).result_size != format.fixed_size) return false;
        const std::string_view result = results_.of(task, format);
        if (result.empty()) return false;
        const bool follows_last = job.reused > 0 && reused_end_ == position;
        if (job.is_streamed()) {
            refer_to(job.stored_results, {position, result}, follows_last);
        } else {
            if (!follows_last) job.answers.results[position];
            job.answers.results.rbegin()->second.append(result);
        }
        reused_end_ = position + 1;
        job.note_standing(task, position);
    }
    ++job.reused;
    return true;
}

// Version 0.1.0 knew a kernel by its name alone, so its tasks are looked for under that too.
TaskNumber Catalogue::claim(const NumberedJob& job, std::uint64_t position, std::uint64_t identity,
                            const KernelIdentity& seeds) {
    if (past_.last_task() == 0) return 0;
    const TaskNumber known = past_tasks_.claim(identity);
    if (known != 0 || !seeds.seed_by_name) return known;
    return past_tasks_.claim(job.identity(position, *seeds.seed_by_name));
}

Work Catalogue::with_its_past(Work work, TaskNumber task) const {
    work.tasks = {task, 1};
    if (task > past_.last_task()) return work;
    // In a campaign, an attempt whose end is not on record may yet be adopted.
    work.attempts = past_.awaits_successor() ? past_.attempts(task) : past_.begun_attempts(task);
    work.failures = std::min(past_.failures(task), failures_kept_);
    // One that has failed by its losses gets one more try.
    work.losses = std::min(past_.losses(task), losses_to_fail - 1);
    return work;
}

void Catalogue::list(const std::vector<TaskRange>& tasks, const Journal& journal) const {
    std::vector<TaskRange> as_it_stands = declared_.held();
    for (TaskNumber task = past_.last_task() + 1; task <= last_task_; ++task)
        append_task(as_it_stands, task);
    if (tasks != as_it_stands) journal(TasksListed{tasks, last_task_ + 1});
}

// `task` is 0 for one that has to run.
void Catalogue::count_in(NumberedJob& job, StepId step, TaskNumber task) const {
    if (job.step() != command_step) return;
    StepCount& count = job.step_counts[index_of(step)];
    ++count.tasks;
    const TaskStatus status = past_.status(task);
    count.succeeded += status == TaskStatus::succeeded ? 1 : 0;
    count.failed += status == TaskStatus::failed ? 1 : 0;
    count.unwanted += status == TaskStatus::cancelled ? 1 : 0;
}

const CommandSteps& Catalogue::sort_by_program(NumberedJob& job) {
    CommandSteps& steps = job.programs_.emplace();
    if (job.step() != command_step) return steps;
    for (std::uint64_t position = 0; position < job.count(); ++position)
        steps.count(job.input(position));
    steps.settle();
    job.step_names = steps.names();
    job.step_counts.resize(steps.size());
    return steps;
}

// False if its tasks are to be known singly, as an earlier session's stream ended among them.
bool Catalogue::admit_block(NumberedJob& job, const KernelIdentity& seeds, const Journal& journal) {
    const detail::ItemFormat format = kernel_entry(job.step()).result;
    const std::uint64_t identity = job.block_identity(seeds.seed);
    const TaskNumber known = past_tasks_.claim_block(identity, job.count());
    const bool is_known = known != 0;
    if (!is_known && past_tasks_.has_unclaimed(job.identity(0, seeds.seed))) return false;

    Work fresh = fresh_work_of(job);
    fresh.size = own_sizes_.of(0);
    fresh.expected_seconds = past_paces(job, sort_by_program(job))[0].expected(fresh.size);
    if (is_known) {
        job.first_task = known;
    } else {
        job.first_task = std::exchange(last_task_, last_task_ + job.count()) + 1;
        journal(TasksAdded{job.first_task, encode(identity), job.name(0), format.fixed_size,
                           static_cast<std::uint32_t>(job.count())});
    }
    KnownTasks known_tasks;
    for (std::uint64_t position = 0; position < job.count(); ++position) {
        const TaskNumber task = job.first_task + position;
        const bool stands = is_known && reuse(job, task, position, format);
        if (is_known) known_tasks.note(task, past_.status(task), stands);
        if (stands) continue;
        fresh.tasks = {task, 1};
        queue(job, is_known ? with_its_past(fresh, task) : fresh, position);
    }
    known_tasks.write(journal);
    return true;
}

void Catalogue::admit(NumberedJob& job, const Journal& journal) {
    const KernelIdentity seeds = identity_seeds(job);
    if (job.is_block() && admit_block(job, seeds, journal)) return;
    admit_singly(job, seeds, journal);
    if (job.is_future()) job.generation = past_.wins(job.first_task) + (job.reused > 0 ? 0 : 1);
}

Work Catalogue::fresh_work_of(const NumberedJob& job) const {
    Work fresh{.tasks = {}, .step = job.step(), .most_held = most_held_of(job)};
    if (job.step() != command_step) kernel_terms_.apply(job.content().options, fresh);
    return fresh;
}

void Catalogue::admit_singly(NumberedJob& job, const KernelIdentity& seeds,
                             const Journal& journal) {
    const bool commands = job.step() == command_step;
    const detail::ItemFormat format =
        commands ? detail::ItemFormat{} : kernel_entry(job.step()).result;
    const std::uint64_t seed = seeds.seed;
    Bytes identities;
    std::vector<double> sizes;
    const auto add_new_tasks = [&](std::uint64_t last_position) {
        const std::string name = job.name(last_position);
        const TaskNumber first = last_task_ + 1 - identities.size() / sizeof seed;
        journal(TasksAdded{first, identities, name, format.fixed_size});
        identities.clear();
    };
    const auto add_sizes = [&] {
        const TaskNumber first = last_task_ + 1 - sizes.size();
        journal(TaskSizes{first, std::exchange(sizes, {})});
    };
    const std::vector<double> by_history = sizes_by_history(job, seed);
    const std::vector<double>& given = by_history.empty() ? job.submission_->job.sizes : by_history;
    job.work.reserve(runs_of_equal_size(given));
    Work fresh = fresh_work_of(job);
    const CommandSteps& steps = sort_by_program(job);
    const std::vector<Pace> paces = past_paces(job, steps);
    const auto borrowed_identities = job.borrowed_identities(seed);
    KnownTasks known_tasks;
    std::vector<TaskRange> listed;

    for (std::uint64_t position = 0; position < job.count(); ++position) {
        const std::uint64_t identity = identity_at(job, position, seed, borrowed_identities);
        const TaskNumber known = claim(job, position, identity, seeds);
        fresh.size = given.empty() ? own_sizes_.of(known) : given[position];
        describe_step(fresh, job, position, steps, paces);
        const TaskNumber task = known != 0 ? known : ++last_task_;
        const bool stands = known != 0 && reuse(job, known, position, format);
        count_in(job, fresh.step, stands ? known : 0);
        known_tasks.note(known, past_.status(known), stands);
        if (known == 0) {
            fresh.tasks = {task, 1};
            queue(job, fresh, position);
            Encoder{identities}(identity);
            if (!given.empty()) sizes.push_back(fresh.size);
            if (commands || identities.size() == kernels_per_entry * sizeof identity)
                add_new_tasks(position);
            if (sizes.size() == sizes_per_entry) add_sizes();
        } else if (!stands) {
            queue(job, with_its_past(fresh, known), position);
        }
        if (commands || position == 0) append_task(listed, task);
    }
    if (!listed.empty()) job.first_task = listed.front().first;
    if (!identities.empty()) add_new_tasks(0);
    if (!sizes.empty()) add_sizes();
    known_tasks.write(journal);
    if (commands) list(listed, journal);
}

void Catalogue::queue_plainly(NumberedJob& job, const Revision& revision) {
    const std::vector<double> by_history = sizes_by_history(job, identity_seeds(job).seed);
    const std::vector<double>& given = by_history.empty() ? job.submission_->job.sizes : by_history;
    const CommandSteps& steps = sort_by_program(job);
    const std::vector<Pace> paces = past_paces(job, steps);
    Work fresh{.tasks = {}, .most_held = most_held_commands};
    for (Position position = 0; position < job.count(); ++position) {
        count_in(job, job.step_at(position),
                 revision.runs(position) ? 0 : revision.number_of(position));
        if (!revision.runs(position)) continue;
        fresh.size = given.empty() ? own_sizes_.of(revision.number_of(position)) : given[position];
        describe_step(fresh, job, position, steps, paces);
        queue(job, with_its_past(fresh, revision.number_of(position)), position);
    }
}

}  // namespace gruppetto
