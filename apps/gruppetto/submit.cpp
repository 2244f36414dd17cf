// gruppetto submit: a run as a Slurm job that is requeued until it is finished.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>

#include "base/controls.hpp"
#include "base/errors.hpp"
#include "base/program.hpp"
#include "base/text.hpp"
#include "batch_script.hpp"
#include "launch/node_orders.hpp"
#include "launch/options.hpp"
#include "launch/slurm_step.hpp"
#include "record/run_writer.hpp"
#include "run_outcome.hpp"
#include "sbatch_options.hpp"
#include "submitted_job.hpp"
#include "table_options.hpp"

#include "base/shell.hpp"
#include "commands.hpp"
#include "held_run.hpp"
#include "job_size.hpp"
#include "record/request_box.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

constexpr const char* submit_introduction =
    R"(Usage: gruppetto submit [OPTIONS] TASKFILE
       gruppetto submit [OPTIONS] COMMAND... ::: ARG...
       gruppetto submit [OPTIONS] RUN                     goes on with its tasks and options
       gruppetto submit [OPTIONS] -- PROGRAM [ARG...]     a program linked with Gruppetto

Checks the input, keeps the tasks in RUN, writes RUN/job.sh and queues it. At its time limit the job
is requeued, and resumes, until every task has ended. Its output goes to RUN/slurm.out.
With --jobs, the first job to start has the master, the others join it, and one of them takes
over when that job ends.)";

constexpr const char* submit_epilogue = R"(Example:
  gruppetto submit --sbatch --nodes=4 --sbatch --exclusive --sbatch --time=4:00:00 tasks.txt)";

struct SubmitRequest {
    BatchJob job;
    CommandOptions commands;
    Arguments input_flags;  // that say how to read the tasks, and set their attributes
    std::string own_flags;  // that `submit RUN` goes on with
    std::shared_ptr<const TaskTable> table;
    std::optional<JobTasks> job_tasks;  // none if the run holds them already
    bool dry_run = false;
    bool wait = false;
};

constexpr std::string_view job_options_header = "gruppetto-job-options 1\n";

// Slurm takes the last of two options, so those that are given now override these.
Arguments last_job_options(const RunFolder& folder, const Arguments& sbatch, bool has_jobs) {
    const std::string text = try_read_file(folder.job_options()).value_or("");
    if (!text.starts_with(job_options_header)) return {};
    Arguments words = shell_words(text.substr(job_options_header.size()));
    std::erase_if(words, [&](const std::string& word) {
        const auto [flag, value] = split_once(word, '=');
        if (flag == "--jobs") return has_jobs;
        return std::ranges::any_of(sbatch, [name = split_once(value, '=').first,
                                            is_bare = value.find('=') == std::string_view::npos](
                                               const std::string& newer) {
            return !is_bare && split_once(newer, '=').first == name;
        });
    });
    return words;
}

SubmitRequest parse_submit(const Arguments& arguments, bool is_complete = false) {
    SubmitRequest request;
    BatchJob& job = request.job;
    apply_options_variable(current_environment(), job.options);
    CommandLine line(submit_introduction, submit_epilogue);
    line.option(
        "--sbatch", "ARG", [&](const std::string& text) { job.sbatch.push_back(text); },
        "One argument for sbatch; repeat it for more");
    line.option(
        "--jobs", "N",
        [&](const std::string& text) {
            constexpr std::uint64_t most = 1000;
            const auto count = parse_count(text);
            if (!count || *count < 1 || *count > most)
                throw UsageError(fmt::format("--jobs takes a whole number from 1 to {}, not '{}'",
                                             most, printable(text)));
            job.copies = static_cast<unsigned>(*count);
        },
        "Keep up to N such jobs at work on the run (default 1)");
    line.flag("--dry-run", request.dry_run, "Print the batch script, and queue nothing");
    line.flag("--wait", request.wait, "Wait for the run's end, and return its exit code");
    add_run_options(line, job.options);
    add_command_options(line, request.commands);

    const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
    job.is_program = dashes != arguments.end() && !has_argument_sources(arguments);
    if (job.is_program) {
        const Arguments stray =
            parse_task_words(line, {arguments.begin(), dashes}, advice_on_sbatch_option);
        if (!stray.empty()) throw UsageError(fmt::format("'{}' is no option", printable(stray[0])));
        job.words.assign(dashes + 1, arguments.end());
    } else {
        job.words = parse_task_words(line, arguments, advice_on_sbatch_option);
    }
    const std::vector<Arguments>& given = line.given();
    if (!job.is_program && !is_complete && names_run(job.words)) {
        const bool has_jobs =
            std::ranges::any_of(given, [](const Arguments& use) { return use[0] == "--jobs"; });
        Arguments all = last_job_options(RunFolder(job.words[0]), job.sbatch, has_jobs);
        for (const Arguments& more : {arguments_to_go_on(job.words[0], given), arguments})
            all.insert(all.end(), more.begin(), more.end());
        return parse_submit(all, true);
    }
    constexpr std::array own{"--sbatch", "--jobs", "--dry-run", "--wait", "--out", "--requeue"};
    for (const Arguments& use : given) {
        if (job.is_program && is_for_commands_only(use))
            throw UsageError(use[0] + " is for commands, not for a linked program");
        if (use[0] == "--sbatch" || use[0] == "--jobs")
            request.own_flags += double_quote(join(use, "=")) + '\n';
        Arguments& flags =
            is_table_option(use[0]) || sets_attribute(use) ? request.input_flags : job.flags;
        if (std::find(own.begin(), own.end(), use[0]) == own.end())
            flags.insert(flags.end(), use.begin(), use.end());
    }
    if (job.copies == 1) return request;
    if (job.options.serial || job.options.transport == "mpi")
        throw UsageError(fmt::format("--jobs and {} exclude each other, as the jobs talk TCP",
                                     job.options.serial ? "--serial" : "--transport mpi"));
    job.campaign = fmt::format("{:x}/{}", draw_token(), job.copies);
    return request;
}

void choose_folder(BatchJob& job, bool dry_run) {
    Options& options = job.options;
    if (options.out.empty() && !options.resume) options.out = dated_folder_name();
    make_plan(options, current_environment());
    refuse_foreign_folder(options.out);
    const RunFolder folder(options.out);
    if (!dry_run) refuse_folder_in_use(folder);
    if (!options.resume && !options.overwrite) {
        if (fs::exists(folder.journal()) || fs::exists(folder.batch_script()))
            refuse_occupied_folder(options.out);
        job.flags.emplace_back("--resume");  // so that the script can be queued again by hand
    }
    options.out = fs::absolute(options.out).lexically_normal();
    job.flags.insert(job.flags.end(), {"--requeue", "--out", options.out});
}

bool reads_files(const Arguments& words) {
    return !has_argument_sources(words) ||
           std::any_of(words.begin(), words.end(), [](const std::string& word) {
               return is_source_mark(word) && word.starts_with("::::");
           });
}

// Commands stay on their lines, so that a message about one holds for the user's file too.
std::string as_task_file(const TaskList& tasks, bool were_lines) {
    std::string text;
    std::uint64_t line = 1;
    const std::vector<std::string_view> commands = tasks.commands.views();
    const std::vector<std::string_view> attributes = tasks.attributes.views();
    const std::vector<std::uint64_t>& lines = tasks.origins.lines;
    for (std::size_t task = 0; task < commands.size(); ++task, ++line) {
        for (; !lines.empty() && line < lines[task]; ++line) text += '\n';
        const std::string_view command =
            were_lines || !trim(commands[task]).empty() ? commands[task] : ":";
        const std::string_view own = attributes.empty() ? "" : attributes[task];
        text += were_lines && own.empty() ? std::string(command)
                                          : as_task_line(command, Attributes(own));
        text += '\n';
    }
    return text;
}

TaskList tasks_of_kept_file(const fs::path& path, const std::string& text) {
    TaskList tasks{{path, {}}, {}};
    std::uint64_t number = 0;
    for (const std::string_view line : split(text, '\n')) {
        if (++number; line.empty()) continue;
        const CommentedCommand parts = split_attributes(line);
        tasks.add(parts.command, Attributes(parts.attributes).text());
        tasks.origins.lines.push_back(number);
        tasks.sizes.push_back(size_in_comment(parts.command));
    }
    return tasks;
}

void check_as_a_whole(SubmitRequest& request, TaskList tasks) {
    request.table = table_of(tasks, request.job.options);
    if (!request.table || !request.table->uses(Key::publish)) return;
    const Plan plan = make_plan(request.job.options, current_environment());
    Preview(plan, submission_of(std::move(tasks), request.table)).check_publish_paths();
}

// Files may change before the job starts or is requeued, and a pipe cannot be read again. So the
// commands that they give are returned as a task file for the job.
std::optional<std::string> check_input(SubmitRequest& request) {
    BatchJob& job = request.job;
    if (job.is_program) {
        if (job.words.empty()) throw UsageError("name a program after --");
        const std::string program = find_program(job.words[0], current_environment());
        if (program.empty()) {
            throw UsageError(
                fmt::format("'{}' is no program that can be run", printable(job.words[0])));
        }
        job.words[0] = program;
        request.job_tasks = {"", {}, job.options.overwrite, true};
        return std::nullopt;
    }
    const bool is_run = names_run(job.words);
    const TaskList tasks = is_run ? tasks_named(job.words, request.commands, job.options).tasks
                                  : read_own_tasks(job.words, request.commands);
    check_as_a_whole(request, is_run ? tasks : with_added_tasks(tasks, job.options).tasks);
    if (is_run) job.words = {job.options.out};
    if (!is_run) {
        request.job_tasks = {make_plan(job.options, current_environment()).options.workdir, tasks,
                             job.options.overwrite};
    }
    if (is_run || job.words.empty() || !reads_files(job.words)) {
        job.flags.insert(job.flags.end(), request.input_flags.begin(), request.input_flags.end());
        return std::nullopt;
    }
    const bool were_lines = !has_argument_sources(job.words) && request.input_flags.empty();
    const fs::path kept = RunFolder(job.options.out).task_file();
    std::error_code absent;
    const bool is_kept_already = were_lines && fs::equivalent(job.words[0], kept, absent);
    job.words = {kept};
    if (is_kept_already) return std::nullopt;
    std::string text = as_task_file(tasks, were_lines);
    // As the job will read them, for a command may have had to be quoted to fit a line.
    request.job_tasks->tasks = tasks_of_kept_file(kept, text);
    return text;
}

void store(const fs::path& path, std::string_view text) {
    write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(), text, path);
}

SubmittedJob call_sbatch(const BatchJob& job) {
    // Repeat the options on the command line, because SBATCH_* variables override the script's
    // lines.
    Arguments command{"sbatch", "--parsable"};
    command.insert(command.end(), job.sbatch.begin(), job.sbatch.end());
    command.push_back(RunFolder(job.options.out).batch_script());
    const ProgramAnswer answer =
        ask_program(command, never, sbatch_environment(current_environment()));
    const auto queued = SubmittedJob::parse(answer.out);
    if (!answer.succeeded || !queued) {
        throw UsageError(fmt::format("the job was not queued:\n{}", trim(answer.out + answer.err)));
    }
    write_all(STDERR_FILENO, escape_controls(answer.err, "\n"), "standard error");
    return *queued;
}

// A site may limit how many jobs a user can queue.
void queue_the_rest(const BatchJob& job, std::vector<SubmittedJob>& queued) try {
    const RunFolder folder(job.options.out);
    while (queued.size() < job.copies) {
        queued.push_back(call_sbatch(job));
        write_all(open_file(folder.job_id(), O_WRONLY | O_APPEND).get(), queued.back().line(),
                  folder.job_id());
    }
} catch (const UsageError& refusal) {
    say(fmt::format("warning: the run has only {} of its {} jobs, as {}", queued.size(), job.copies,
                    refusal.what()));
}

// Writes the job's files and queues it. If Slurm refuses, the folder is put back as it was.
// `earlier` is the job that RUN/job.id named when the folder was checked.
std::vector<SubmittedJob> queue_jobs(const BatchJob& job,
                                     const std::map<fs::path, std::string>& files,
                                     const std::optional<std::string>& earlier) {
    const RunFolder folder(job.options.out);
    const bool is_new = fs::create_directories(folder.path()) || fs::is_empty(folder.path());
    const Fd log = open_file(folder.batch_log(), O_WRONLY | O_CREAT);
    if ((flock(log.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
        try_read_file(folder.job_id()) != earlier) {
        throw UsageError(fmt::format("--out {} is in use by another submit",
                                     printable(folder.path().string(), 4096)));
    }
    std::map<fs::path, std::optional<std::string>> before;
    try {
        for (const auto& [path, text] : files) {
            before[path] = try_read_file(path);
            store(path, text);
        }
        // The notes of earlier jobs would mislead the first of these, which may start at once.
        fs::remove_all(folder.job_notes());
        if (!files.contains(folder.job_tasks())) fs::remove(folder.job_tasks());
        std::vector<SubmittedJob> queued{call_sbatch(job)};
        before.clear();
        store(folder.job_id(), queued[0].line());
        queue_the_rest(job, queued);
        return queued;
    } catch (const std::exception&) {
        for (const auto& [path, text] : before) text ? store(path, *text) : void(fs::remove(path));
        if (is_new && !before.empty()) {
            fs::remove(folder.batch_log());
            fs::remove(folder.path());
        }
        throw;
    }
}

}  // namespace

int submit_verb(const Arguments& arguments) {
    SubmitRequest request = parse_submit(arguments);
    BatchJob& job = request.job;
    check_sbatch_options(job.sbatch, current_environment());
    std::vector<SubmittedJob> queued;
    try {
        const auto earlier = job.options.out.empty()
                                 ? std::nullopt
                                 : try_read_file(RunFolder(job.options.out).job_id());
        choose_folder(job, request.dry_run);
        const RunFolder folder(job.options.out);
        std::map<fs::path, std::string> files;
        if (auto tasks = check_input(request)) files[folder.task_file()] = std::move(*tasks);
        const std::string program =
            job.is_program ? job.words[0] : fs::read_symlink("/proc/self/exe").string();
        if (const auto trouble = container_trouble(program, current_environment()))
            throw UsageError(*trouble);
        if (const auto workers = workers_for_shapes(job.options, request.table.get(), job.sbatch);
            workers > static_cast<std::uint64_t>(job.options.workers))
            job.flags.insert(job.flags.end(), {"--workers", std::to_string(workers)});
        job.sbatch = sbatch_options(job.options, request.table.get(), job.sbatch);
        files[folder.job_options()] = std::string(job_options_header) + request.own_flags;
        files[folder.batch_script()] = batch_script(job);
        if (request.job_tasks)
            files[folder.job_tasks()] = seal_job_tasks(std::move(*request.job_tasks));
        if (request.dry_run) {
            const std::string& script = files[folder.batch_script()];
            const bool to_terminal = isatty(STDOUT_FILENO) != 0;
            std::fputs((to_terminal ? escape_controls(script, "\n") : script).c_str(), stdout);
            return exit_code::success;
        }
        queued = queue_jobs(job, files, earlier);
    } catch (const std::system_error& error) {
        throw UsageError(fmt::format("cannot write the run to {}: {}; choose a folder with --out",
                                     printable(job.options.out.string(), 4096),
                                     error.code().message()));
    }
    std::string answer;
    for (const SubmittedJob& each : queued) answer += fmt::format("job {}\n", each.id);
    write_all(STDOUT_FILENO,
              fmt::format("{}run {}\n", answer, escape_controls(job.options.out.string())),
              "standard output");
    return request.wait ? wait_for_run(RunFolder(job.options.out)) : exit_code::success;
}

}  // namespace gruppetto
