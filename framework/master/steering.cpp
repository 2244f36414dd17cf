#include "master/steering.hpp"

#include <fmt/format.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/waiting.hpp"
#include "master/jobs/held_tasks.hpp"
#include "master/jobs/waiting_requests.hpp"

namespace gruppetto {

Steering::Steering(Plan& plan, Run& run, WithRun with_run)
    : plan_(plan),
      run_(run),
      with_run_(std::move(with_run)),
      box_(recorder_.folder(), [this](std::string message) { recorder_.say(std::move(message)); }),
      // Now, before tasks can have used up a limit on processes.
      thread_([this] { keep_serving(); }) {}

void Steering::note_job(const NumberedJob& job) {
    if (has_begun_) return;
    if (job.table()) plan_.provide_for(*job.table());
    run_.core().set_grace(plan_.grace);
    for (const std::string& name : job.step_names) steps_.id_of(name);
    has_begun_ = true;
    run_.steering_bell().ring();
}

void Steering::stop() {
    if (!thread_.joinable()) return;
    is_stopping_ = true;
    run_.steering_bell().ring();
    thread_.join();
}

void Steering::with_run(const std::function<void()>& action) const {
    if (is_stopping_ || !with_run_(action)) throw RunHasStopped{};
}

void Steering::keep_serving() try {
    while (!has_begun_ && !is_stopping_) run_.steering_bell().wait(never);
    if (is_stopping_) return;
    recorder_.note_job_has_begun();
    const std::filesystem::path folder = recorder_.folder().requests();
    mkdir(folder.c_str(), 0777);
    changes_ = Fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    inotify_add_watch(changes_.get(), folder.c_str(), IN_MOVED_TO);
    for (Seconds last_request = -never; !is_stopping_; wait(steady_now() - last_request)) {
        if (serve_waiting()) last_request = steady_now();
        if (recorder_.records() - records_at_save_ <
            TaskIndex::records_between_saves(tasks_at_save_))
            continue;
        records_at_save_ = recorder_.records();
        TaskIndex index = read_index();
        tasks_at_save_ = index.last_task();
        recorder_.verify_claim();
        index.save();
    }
} catch (const RunHasStopped&) {
    return;
} catch (const std::exception& error) {
    recorder_.fail(error);
}

// Only a look finds what other hosts have left. One request is often followed by more.
void Steering::wait(Seconds since_last_request) {
    constexpr Seconds shortest = 0.01;
    const Seconds longest = recorder_.is_idle() ? idle_look_period : 0.2;
    const Seconds pause =
        since_last_request > 3 ? longest : std::clamp(since_last_request / 8, shortest, longest);
    run_.steering_bell().wait(pause, changes_.get());
    std::array<char, 4096> events{};
    while (readable(changes_.get()) && read(changes_.get(), events.data(), events.size()) > 0) {
    }
}

TaskIndex Steering::read_index() {
    recorder_.write_journal();
    return TaskIndex(recorder_.folder());
}

bool Steering::serve_waiting() {
    const std::vector<RequestBox::Item> requests = box_.take_in();
    serve_additions_of_tasks();
    std::vector<std::pair<std::string, Answer>> answers;
    std::vector<std::pair<std::string, TaskNumber>> fetches;
    for (const auto& [id, request] : requests) {
        if (const auto* fetch = std::get_if<FetchOutput>(&request)) {
            fetches.emplace_back(id, fetch->task);
        } else {
            answers.emplace_back(id, serve(id, request)).second.is_from_master = true;
        }
    }
    if (!answers.empty()) recorder_.make_durable();
    for (const auto& [id, answer] : answers) box_.answer(id, answer);
    reload();
    if (run_.is_held()) with_run([this] { run_.hold(false); });
    for (const auto& [id, task] : fetches) {
        fetch_output(task);
        box_.answer(id, {});
    }
    return !requests.empty();
}

void Steering::serve_additions_of_tasks() {
    std::vector<WonAdditions> waiting;
    if (run_.has_unserved_additions()) with_run([&] { waiting = run_.take_additions(); });
    for (const WonAdditions& additions : waiting) {
        std::optional<Transaction> refusal;
        try {
            add(additions.id, additions.open());
        } catch (const UsageError& why) {
            refusal = refuse_additions(additions, why.what(), box_);
        }
        with_run([&] {
            if (refusal) recorder_.append(*refusal, {additions.id, {}});
            run_.note_additions_served(refusal.has_value());
        });
    }
}

Answer Steering::serve(const std::string& id, const Request& request) try {
    if (const auto* tasks = std::get_if<AddTasks>(&request)) return add(id, {{*tasks}});
    if (!std::holds_alternative<CloseRun>(request))
        return revise(id, [&](const Amender& amender) { return amender.amend(request); });
    const TaskIndex index = read_index();
    with_run([&] {
        recorder_.append(Amender(index, true).amend(request).entries, {id, {}});
        run_.stop_waiting_for_tasks();
    });
    return {};
} catch (const UsageError& refusal) {
    return {{}, refusal.what()};
}

void Steering::check_fit(const Additions& additions) {
    const ShapesInUse shapes = additions.shapes(plan_.default_terms);
    if (shapes.empty()) return;
    std::vector<Capacity> nodes;
    with_run([&] { nodes = run_.state().pools.capacities(run_.state().workers); });
    check_shapes(shapes, nodes);
    const int own_gpus = plan_.options.gpus_per_task;
    for (const auto& [shape, place] : shapes) {
        if (own_gpus == 0 || std::uint64_t{shape.gpus} * shape.ranks <=
                                 static_cast<std::uint64_t>(own_gpus) * whole_gpu)
            continue;
        throw UsageError(fmt::format("{}: it needs {}, and each worker has been given {}", place,
                                     describe(shape),
                                     counted(static_cast<std::uint64_t>(own_gpus), "GPU")));
    }
}

Answer Steering::add(const std::string& id, const Additions& additions) {
    require_commands(plan_.kernels, recorder_.folder());
    check_fit(additions);
    const TaskIndex index = read_index();
    const Amender amender(index, true, plan_.default_terms, steps_);
    bool has_list = false;
    if (additions.parts.empty() || !amender.only_appends(additions))
        return revise(id, [&](const Amender& later) { return later.add(additions); });

    Amendment amendment = amender.add(additions);
    auto job = std::make_unique<NumberedJob>(std::move(amendment.appended).value());
    if (job->count() == 0) return {};
    job->number_from(amendment.tasks[0].first);
    for (const std::string& name : job->step_names) steps_.id_of(name);
    with_run([&] {
        if (!(has_list = run_.has_list())) return;
        recorder_.append(amendment.entries, {id, amendment.tasks});
        if (!run_.takes_added_job()) run_.await_reload();
        if (run_.awaits_reload()) return;
        plan_.provide_for(*job->table());
        run_.core().set_grace(plan_.grace);
        run_.add(std::move(job));
    });
    if (!has_list) throw RunHasStopped{};
    return {amendment.tasks};
}

Answer Steering::revise(const std::string& id,
                        const std::function<Amendment(const Amender&)>& amend) {
    for (;;) {
        std::uint64_t settled = 0;
        bool has_ended = false;
        with_run([&] {
            has_ended = !plan_.kernels && !run_.has_list();
            run_.hold(!has_ended);
            settled = run_.settlements();
        });
        if (has_ended) throw RunHasStopped{};
        recorder_.settle_files();
        const TaskIndex index = read_index();
        const Amendment amendment = amend(Amender(index, true, plan_.default_terms));
        if (try_to_apply(id, amendment, settled)) return {amendment.tasks};
    }
}

bool Steering::try_to_apply(const std::string& id, const Amendment& amendment,
                            std::uint64_t settled) {
    Run::Standing outdated;
    bool is_in_batch = false;
    bool is_submitted = true;
    with_run([&] {
        outdated = run_.standing_of(amendment.outdated);
        is_in_batch = run_.standing_of(amendment.cancelled).is_in_batch;
        if (plan_.kernels)
            each_task(amendment.cancelled.ranges(), [&](TaskNumber task) {
                is_submitted = is_submitted && run_.jobs().running(task) != nullptr;
            });
        if (amendment.outdated.empty() || outdated.is_on_silent_worker) return;
        // From here on only a reload brings them back.
        run_.await_reload();
        run_.withdraw(amendment.outdated, "it is to run anew");
    });
    if (!is_submitted) throw UsageError("the program has not submitted that task since its start");
    if (outdated.has_attempts || is_in_batch) {
        await_end_of_attempts(amendment.outdated);
        return false;
    }
    recorder_.verify_claim();
    amendment.set_files_aside(recorder_.folder(), false);
    bool is_current = false;
    with_run([&] {
        if (!(is_current = run_.settlements() == settled) || amendment.entries.size() == 0) return;
        recorder_.append(amendment.entries, {id, amendment.tasks});
        if (amendment.revises_list) run_.await_reload();
        if (amendment.cancelled.empty()) return;
        run_.withdraw(amendment.cancelled, "a request has cancelled it");
        if (!run_.awaits_reload()) run_.note_cancelled(amendment.cancelled);
    });
    return is_current;
}

// Or only for a moment, after which a batch has been cut down to one task.
void Steering::await_end_of_attempts(const TaskSet& tasks) {
    with_run([this] { run_.hold(false); });
    Run::Standing standing;
    do {
        sleep_for(0.02);
        with_run([&] { standing = run_.standing_of(tasks); });
    } while (standing.is_on_silent_worker || standing.is_being_stopped);
}

void Steering::reload() {
    while (run_.awaits_reload()) {
        std::uint64_t settled = 0;
        with_run([&] {
            run_.hold(true);
            settled = run_.settlements();
        });
        serve_additions_of_tasks();
        recorder_.settle_files();
        const StoredRun present(recorder_.folder());
        NumberedJob job(
            submission_with_table(held_tasks(present.history()), plan_.default_terms, steps_));
        job.wants_graph = true;
        recorder_.admit_again(job, present.history(), plan_.options);
        for (const std::string& name : job.step_names) steps_.id_of(name);
        with_run([&] {
            if (run_.settlements() != settled) return;
            plan_.provide_for(*job.table());
            run_.core().set_grace(plan_.grace);
            run_.replace_list(std::move(job));
            run_.note_refused_additions(present.history());
        });
    }
}

void Steering::fetch_output(TaskNumber task) {
    constexpr Seconds patience = 1;
    with_run([&] { run_.fetch_output(task); });
    bool is_owed = true;
    for (const Seconds start = steady_now(); is_owed && steady_now() < start + patience;) {
        sleep_for(0.002);
        with_run([&] { is_owed = run_.is_owed_output(); });
    }
    with_run([this] { run_.forgo_output(); });
    recorder_.make_durable();  // or another host would not see it yet
}

}  // namespace gruppetto
