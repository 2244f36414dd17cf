// What a Task needs of whatever runs it: a worker's runner, or the one process of --serial.
#pragma once

#include <gruppetto/detail/job.hpp>
#include <gruppetto/task.hpp>

#include "model/messages.hpp"

namespace gruppetto::detail {

class TaskHost {
public:
    virtual ~TaskHost() = default;
    virtual std::filesystem::path output_dir() = 0;
    virtual std::optional<std::string_view> restored_state() const = 0;
    virtual void offer(void (*save)(std::string&, const void*), const void* state) = 0;
    static Task make_task(TaskHost* runner, Gauge& gauge, int worker) {
        return {runner, gauge, worker};
    }
    static std::string describe_current_exception();
    // Empty unless it is a KernelFailure.
    static std::string payload_of_current_exception();

protected:
    // Appends the task's result to `result`. Throws what the kernel throws, and if the input or the
    // result is too large.
    void call(const KernelEntry& kernel, std::string_view input, const SharedValues& shared,
              Task& task, std::string& result) {
        if (input.data() == nullptr) refuse_input();
        kernel.call(input, last_input_, shared, task, result);
        if (result.size() > largest_item) refuse_result(result);
    }
    void release_last_input() { last_input_.reset(); }
    // Makes it the task at that index of the batch.
    static void number(Task& task, const Assign& batch, std::uint64_t index) {
        task.id_ = batch.tasks.first + index;
        task.seed_ = batch.seed_at(index);
    }

private:
    [[noreturn]] static void refuse_input();
    [[noreturn]] static void refuse_result(std::string& result);

    std::any last_input_;
};

}  // namespace gruppetto::detail
