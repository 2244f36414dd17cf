// What `gruppetto add`, `cancel`, `redo`, `close` and `output` ask of a run, and how that is
// stored.
#pragma once

#include "base/bytes.hpp"
#include "model/ids.hpp"
#include "model/task_set.hpp"
#include "tasks/task_list.hpp"

namespace gruppetto {

// Stored requests are read by later versions, so fields and kinds change only with this number.
constexpr std::uint32_t request_version = 1;

struct AddTasks {
    std::string directory;  // in which they run; absolute
    TaskList tasks;
    bool replaces = false;  // a task takes the place of the run's task of that name

    void fields(auto& visit) { visit(directory, tasks, replaces); }
};

// Here and below, `words` are names or numbers.
struct CancelTasks {
    std::vector<std::string> words;
    bool all = false;

    void fields(auto& visit) { visit(words, all); }
};

struct RedoTasks {
    std::vector<std::string> words;

    void fields(auto& visit) { visit(words); }
};

struct CloseRun {
    bool has_job = false;  // that is queued or running

    void fields(auto& visit) { visit(has_job); }
};

// Have the task's workers send what it has printed. It changes nothing.
struct FetchOutput {
    TaskNumber task = 0;

    void fields(auto& visit) { visit(task); }
};

// RUN/job.tasks: what a queued job will begin the run with.
struct JobTasks {
    std::string workdir;
    TaskList tasks;
    bool overwrites = false;
    bool is_program = false;

    void fields(auto& visit) { visit(workdir, tasks, overwrites, is_program); }
};

using Request = std::variant<AddTasks, CancelTasks, RedoTasks, CloseRun, FetchOutput, JobTasks>;

struct Answer {
    std::vector<TaskRange> tasks{};  // that were added, cancelled or redone
    std::string refusal{};           // empty if it was served
    bool is_from_master = false;

    void fields(auto& visit) { visit(tasks, refusal, is_from_master); }
};

// The checksum covers `id`, so that a copy under another name is no second request.
Bytes seal_request(const Request& request, std::string_view id);
// Throws DecodeError, which says what is wrong with it.
Request unseal_request(std::string_view file, std::string_view id);

// What a running task has asked to add. It counts only if that attempt wins.
struct OwnAddition {
    double unix_time = 0;
    AddTasks request;

    void fields(auto& visit) { visit(unix_time, request); }
};

// An attempt's additions are these pieces, one after another.
Bytes seal_addition(const OwnAddition& addition);
// Throws DecodeError. A last piece that is cut short was never confirmed, and is left out.
std::vector<OwnAddition> unseal_additions(std::string_view pieces);

}  // namespace gruppetto
