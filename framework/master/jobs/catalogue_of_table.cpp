// The catalogue's work for commands that have attributes.
#include <algorithm>
#include <cmath>

#include "master/jobs/catalogue.hpp"
#include "master/jobs/task_graph.hpp"

namespace gruppetto {

// Equal commands may differ in other attributes, so each that the run holds keeps its own number.
std::vector<TaskNumber> Catalogue::claim_own_numbers(const NumberedJob& job, std::uint64_t seed) {
    std::vector<TaskNumber> numbers(job.count());
    for (Position position = 0; position < job.count(); ++position) {
        const TaskNumber own = job.number_in_run(position);
        if (own == 0) continue;
        const std::uint64_t identity =
            job.identity(position, seed) ^ distinction_of(job.table()->attributes_of(position));
        if (past_tasks_.claim_exactly(identity, own)) numbers[position] = own;
    }
    past_tasks_.drop_claimed();
    return numbers;
}

Revision Catalogue::revise(const NumberedJob& job, Purpose purpose) {
    const TaskTable& table = *job.table();
    const std::uint64_t seed = identity_seeds(job).seed;
    std::vector<TaskNumber> numbers = claim_own_numbers(job, seed);
    for (Position position = 0; position < job.count(); ++position) {
        if (numbers[position] != 0) continue;
        const bool is_new = past_.last_task() == 0 ||
                            (purpose == Purpose::addition && table.names()[position].empty());
        const TaskNumber known =
            is_new ? 0
                   : past_tasks_.claim(job.identity(position, seed) ^
                                       distinction_of(table.attributes_of(position)));
        numbers[position] = known != 0 ? known : ++last_task_;
        // Whoever adds a failed task again wants another try.
        if (purpose == Purpose::addition) standing_failures_.erase(known);
    }
    return {{past_, declared_, table, RunFolder(place_.run_folder),
             [this](TaskNumber task) { return standing_failures_.contains(task); },
             [&job, purpose](Position position) {
                 return purpose != Purpose::reload && job.reads_parents(position);
             }},
            std::move(numbers)};
}

// Results are forgotten before the new parents are declared, in case the journal ends in between.
void Catalogue::enter(const NumberedJob& job, const Revision& revision, const Journal& journal) {
    const TaskTable& table = *job.table();
    const std::uint64_t seed = identity_seeds(job).seed;
    for (const TaskNumber task : revision.replaced()) journal(TaskDropped{task});
    TasksRequeued forgotten;
    std::vector<TaskRange> listed;
    for (Position position = 0; position < job.count(); ++position) {
        const TaskNumber task = revision.number_of(position);
        append_task(listed, task);
        if (revision.is_outdated(position) || past_.status(task) == TaskStatus::dropped)
            append_task(forgotten.ranges, task);
        if (!revision.is_new(position)) continue;
        journal(TasksAdded{task, encode(job.identity(position, seed)), job.input(position)});
        if (!std::isnan(table.size_of(position)))
            journal(TaskSizes{task, {table.size_of(position)}});
    }
    if (!forgotten.ranges.empty()) journal(forgotten);
    revision.declare(journal);
    list(listed, journal);
}

void Catalogue::admit(NumberedJob& job, const Revision& revision, const Journal& journal) {
    enter(job, revision, journal);
    TasksRequeued again;
    TasksCancelled still_cancelled;
    job.outdated = revision.replaced();
    for (Position position = 0; position < job.count(); ++position) {
        const TaskNumber task = revision.number_of(position);
        if (revision.is_outdated(position)) job.outdated.push_back(task);
        if (revision.has_result(position)) {
            ++job.reused;
        } else if (revision.is_cancelled(position)) {
            job.note_cancelled(task, position);
            append_task(still_cancelled.ranges, task);
        } else if (!revision.runs(position)) {
            job.answers.errors.emplace(position,
                                       TaskError(task, standing_failures_.at(task).cause));
        } else if (!revision.is_new(position)) {
            append_task(again.ranges, task);
        }
    }
    if (!again.ranges.empty()) journal(again);
    if (!still_cancelled.ranges.empty()) journal(still_cancelled);
    if (job.count() > 0) job.first_task = revision.number_of(0);
    // A catalogue admits one list of commands, so the graph can have the memory of these.
    declared_.clear();
    past_tasks_.clear();
    job.wants_graph || job.table()->needs_graph() ? build_graph(job, revision)
                                                  : queue_plainly(job, revision);
}

std::vector<Pace> Catalogue::past_paces(const TaskTable& table, const Revision& revision) const {
    std::vector<Pace> paces(table.steps().size());
    std::vector<float> seconds(past_.last_task() + 1, unmeasured);
    past_.replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        if (ended.attempt.outcome == Outcome::succeeded)
            seconds[ended.attempt.tasks.first] = static_cast<float>(ended.attempt.seconds());
    });
    for (Position position = 0; position < table.count(); ++position) {
        if (revision.is_new(position) || std::isnan(seconds[revision.number_of(position)]))
            continue;
        paces[index_of(table.step_of(position))].add(seconds[revision.number_of(position)],
                                                     table.size_of(position));
    }
    for (Pace& pace : paces) pace.settle();
    return paces;
}

void Catalogue::build_graph(NumberedJob& job, const Revision& revision) {
    const TaskTable& table = *job.table();
    const std::vector<Pace> paces = past_paces(table, revision);
    std::unordered_map<TaskNumber, std::uint64_t> too_little_memory;
    past_.replay_only<AttemptEnded>([&](const AttemptEnded& ended) {
        if (ended.attempt.outcome == Outcome::out_of_memory)
            too_little_memory[ended.attempt.tasks.first] = ended.attempt.memory_limit;
    });
    TaskGraph& graph = *(job.graph = std::make_shared<TaskGraph>(job.table()));
    graph.lengths().take_history(sizes_by_history(job, identity_seeds(job).seed));
    job.step_names = table.steps();
    job.step_counts.resize(job.step_names.size());
    for (Position position = 0; position < job.count(); ++position) {
        count_in(job, table.step_of(position),
                 revision.runs(position) ? 0 : revision.number_of(position));
        if (revision.has_result(position)) continue;
        if (!revision.runs(position)) {
            graph.add_failed(position);
            continue;
        }
        const TaskNumber task = revision.number_of(position);
        Work work = with_its_past({}, task);
        if (!revision.is_new(position) && is_requeued_)
            work.failures = std::min(past_.failures(task), table.terms_of(position)->retries);
        work.expected_seconds =
            paces[index_of(table.step_of(position))].expected(table.size_of(position));
        job.add_queued(task, position);
        graph.add(position, work);
        if (const auto limit = too_little_memory.find(task); limit != too_little_memory.end())
            graph.raise_memory(position, 2 * limit->second);
    }
    graph.settle();
}

}  // namespace gruppetto
