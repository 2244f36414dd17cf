#include "launch/process_end.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "base/errors.hpp"
#include "base/float_environment.hpp"
#include "base/text.hpp"

namespace gruppetto {
namespace {

struct ProcessEnd {
    std::shared_ptr<detail::Runtime> farm;
    std::function<void(int)> leave;
    std::terminate_handler earlier_handler = nullptr;
    pid_t pid = getpid();  // a child that the user's code forks has no part in the run
};

// A terminate handler takes no argument. This is never destroyed, as the farm's threads outlive
// main.
ProcessEnd* process_end = nullptr;

[[noreturn]] void end_on_task_error() {
    try {
        if (const auto error = std::current_exception()) std::rethrow_exception(error);
    } catch (const TaskError& error) {
        const FloatEnvironment floats(FloatsOf::library);
        process_end->farm->finish(true);
        say(fmt::format("the program did not catch this TaskError: {}",
                        printable(error.what(), 1000)));
        if (getpid() == process_end->pid) process_end->leave(exit_code::tasks_failed);
        end_process(exit_code::tasks_failed);
    } catch (...) {
        process_end->earlier_handler();
    }
    process_end->earlier_handler();
    std::abort();
}

}  // namespace

void flush_standard_output() {
    std::cout.flush();
    std::fflush(stdout);
}

void end_process(int code) {
    flush_standard_output();
    _exit(code);
}

void close_at_process_end(std::shared_ptr<detail::Runtime> farm, std::function<void(int)> leave) {
    process_end = new ProcessEnd{std::move(farm), std::move(leave)};
    // Unlike atexit and destructors, this learns the exit code.
    on_exit(
        [](int code, void*) {
            const FloatEnvironment floats(FloatsOf::library);
            if (getpid() == process_end->pid) process_end->leave(code);
        },
        nullptr);
    process_end->earlier_handler = std::set_terminate(end_on_task_error);
}

}  // namespace gruppetto
