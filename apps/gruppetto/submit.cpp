// gruppetto submit: a run as a Slurm job that is requeued until it is finished.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/program.hpp"
#include "base/text.hpp"
#include "batch_script.hpp"
#include "launch/options.hpp"
#include "probes/slurm_job.hpp"
#include "record/run_writer.hpp"
#include "table_options.hpp"
#include "task_list.hpp"
#include "verbs.hpp"

namespace gruppetto {
namespace {

namespace fs = std::filesystem;

constexpr const char* submit_introduction =
    R"(Usage: gruppetto submit [OPTIONS] TASKFILE
       gruppetto submit [OPTIONS] COMMAND... ::: ARG...
       gruppetto submit [OPTIONS] -- PROGRAM [ARG...]     a program linked with Gruppetto

Checks the input, writes RUN/job.sh and queues it. At its time limit the job is requeued, and
resumes, until every task has ended. Its output goes to RUN/slurm.out.)";

constexpr const char* submit_epilogue = R"(Example:
  gruppetto submit --sbatch --nodes=4 --sbatch --exclusive --sbatch --time=4:00:00 tasks.txt)";

struct SubmitRequest {
    BatchJob job;
    TableFormat format;
    Arguments format_flags;
    bool dry_run = false;
    bool wait = false;
};

SubmitRequest parse_submit(const Arguments& arguments) {
    SubmitRequest request;
    BatchJob& job = request.job;
    apply_options_variable(current_environment(), job.options);
    CommandLine line(submit_introduction, submit_epilogue);
    line.option(
        "--sbatch", "ARG", [&](const std::string& text) { job.sbatch.push_back(text); },
        "One argument for sbatch; repeat it for more");
    line.flag("--dry-run", request.dry_run, "Print the batch script, and queue nothing");
    line.flag("--wait", request.wait, "Wait for the run's end, and return its exit code");
    add_run_options(line, job.options);
    add_table_options(line, request.format);

    const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
    job.is_program = dashes != arguments.end() && !has_argument_sources(arguments);
    if (job.is_program) {
        const Arguments stray = line.parse({arguments.begin(), dashes});
        if (!stray.empty()) throw UsageError(fmt::format("'{}' is no option", printable(stray[0])));
        job.words.assign(dashes + 1, arguments.end());
    } else {
        job.words = parse_task_words(line, arguments);
    }
    constexpr std::array own{"--sbatch", "--dry-run", "--wait", "--out", "--requeue"};
    for (const Arguments& use : line.given()) {
        Arguments& flags = is_table_option(use[0]) ? request.format_flags : job.flags;
        if (std::find(own.begin(), own.end(), use[0]) == own.end())
            flags.insert(flags.end(), use.begin(), use.end());
    }
    return request;
}

void choose_folder(BatchJob& job) {
    Options& options = job.options;
    if (options.out.empty() && !options.resume) options.out = dated_folder_name();
    make_plan(options, current_environment());
    refuse_foreign_folder(options.out);
    const RunFolder folder(options.out);
    if (!options.resume && !options.overwrite) {
        if (fs::exists(folder.journal()) || fs::exists(folder.batch_script()))
            refuse_occupied_folder(options.out);
        job.flags.emplace_back("--resume");  // so that the script can be queued again by hand
    }
    options.out = fs::absolute(options.out).lexically_normal();
    job.flags.insert(job.flags.end(), {"--requeue", "--out", options.out});
}

bool reads_a_stream(const Arguments& words) {
    bool files = !has_argument_sources(words);
    return std::any_of(words.begin(), words.end(), [&](const std::string& word) {
        if (is_source_mark(word)) {
            files = word.starts_with("::::");
            return false;
        }
        return files && (word == "-" || word.starts_with("/dev/") || !fs::is_regular_file(word));
    });
}

// What came through a pipe cannot be read again, and is returned as a task file for the job.
std::optional<std::string> check_input(SubmitRequest& request) {
    BatchJob& job = request.job;
    if (job.is_program) {
        if (!request.format_flags.empty())
            throw UsageError("--colsep and --header are for commands, not for a linked program");
        if (job.words.empty()) throw UsageError("name a program after --");
        if (find_program(job.words[0], current_environment()).empty()) {
            throw UsageError(
                fmt::format("'{}' is no program that can be run", printable(job.words[0])));
        }
        return std::nullopt;
    }
    const TaskList tasks = read_tasks(job.words, request.format);
    if (!reads_a_stream(job.words)) {
        job.flags.insert(job.flags.end(), request.format_flags.begin(), request.format_flags.end());
        return std::nullopt;
    }
    job.words = {RunFolder(job.options.out).task_file()};
    std::string lines;
    for (const std::string& command : tasks.commands) lines += as_task_line(command) + '\n';
    return lines;
}

// Returns the job's id. What Slurm refuses leaves no new folder behind.
std::string queue_job(const BatchJob& job, const std::string& script,
                      const std::optional<std::string>& tasks) {
    const RunFolder folder(job.options.out);
    const bool is_new = fs::create_directories(folder.path()) || fs::is_empty(folder.path());
    open_file(folder.batch_log(), O_WRONLY | O_CREAT);
    const auto store = [](const fs::path& path, std::string_view text) {
        write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get(), text, path);
    };
    store(folder.batch_script(), script);
    if (tasks) store(folder.task_file(), *tasks);

    // Here too, because SBATCH_* variables override the script's lines.
    Arguments command{"sbatch", "--parsable"};
    command.insert(command.end(), job.sbatch.begin(), job.sbatch.end());
    command.push_back(folder.batch_script());
    const ProgramAnswer answer = ask_program(command, never);
    const std::string_view id = trim(std::string_view(answer.out).substr(0, answer.out.find(';')));
    if (!answer.succeeded || id.empty()) {
        if (is_new) {
            for (const fs::path& made :
                 {folder.batch_script(), folder.batch_log(), folder.task_file(), folder.path()})
                fs::remove(made);
        }
        throw UsageError(fmt::format("the job was not queued:\n{}", trim(answer.err)));
    }
    write_all(STDERR_FILENO, answer.err, "standard error");
    return std::string(id);
}

// None while the job may yet run.
std::optional<int> exit_code_of(const JobStatus& status) {
    const std::string state = status["JobState"];
    if (state == "COMPLETED" || state == "FAILED") {
        const std::string code = status["ExitCode"];  // the status, a colon, the signal
        const auto number = code.ends_with(":0") ? parse_count(split(code, ':')[0]) : std::nullopt;
        return static_cast<int>(number.value_or(exit_code::internal));
    }
    constexpr std::array cut_short{"CANCELLED",     "TIMEOUT",   "PREEMPTED", "NODE_FAIL",
                                   "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE"};
    if (std::find(cut_short.begin(), cut_short.end(), state) == cut_short.end())
        return std::nullopt;
    return exit_code::resumable;
}

// Asks ever less often, to spare the controller, and outlasts its restarts.
int wait_for_job(const std::string& id, const RunFolder& folder) {
    constexpr Seconds longest_outage = 600;
    const Seconds start = steady_now();
    for (Seconds last_answer = start;;
         sleep_for(std::clamp((steady_now() - start) / 30, 0.5, 30.0))) {
        try {
            const JobStatus status = JobStatus::ask(id);
            last_answer = steady_now();
            const auto code = exit_code_of(status);
            if (!code) continue;
            say(fmt::format("job {} has ended as {}; its output is in {}", id, status["JobState"],
                            folder.batch_log().string()));
            return *code;
        } catch (const std::runtime_error&) {
            if (steady_now() - last_answer > longest_outage) throw;
        }
    }
}

}  // namespace

int submit_verb(const Arguments& arguments) {
    SubmitRequest request = parse_submit(arguments);
    BatchJob& job = request.job;
    std::string id;
    try {
        choose_folder(job);
        const auto tasks = check_input(request);
        const std::string script = batch_script(job);
        if (request.dry_run) {
            std::fputs(script.c_str(), stdout);
            return exit_code::success;
        }
        id = queue_job(job, script, tasks);
    } catch (const std::system_error& error) {
        throw UsageError(fmt::format("cannot write the run to {}: {}; choose a folder with --out",
                                     printable(job.options.out.string(), 4096),
                                     error.code().message()));
    }
    write_all(STDOUT_FILENO, fmt::format("job {}\nrun {}\n", id, job.options.out.string()),
              "standard output");
    return request.wait ? wait_for_job(id, RunFolder(job.options.out)) : exit_code::success;
}

}  // namespace gruppetto
