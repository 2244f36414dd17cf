#include "kernels/task_host.hpp"

#include <fmt/format.h>

#include <exception>
#include <utility>

#include "kernels/kernel_table.hpp"

namespace gruppetto {

std::string detail::TaskHost::describe_current_exception() {
    try {
        throw;
    } catch (const std::exception& error) {
        return error.what();
    } catch (...) {
        return "an exception that is no std::exception";
    }
}

std::string detail::TaskHost::payload_of_current_exception() {
    try {
        throw;
    } catch (const KernelFailure& failure) {
        return failure.payload;
    } catch (...) {
        return {};
    }
}

void detail::TaskHost::refuse_input() {
    throw std::runtime_error("its input is too large: the limit is 1 GiB");
}

void detail::TaskHost::refuse_result(std::string& result) {
    throw std::runtime_error(fmt::format(
        "its result of {} bytes is too large: the limit is 1 GiB; write it to output_dir()",
        std::exchange(result, {}).size()));
}

void Task::offer(void (*save)(std::string&, const void*), const void* state) {
    runner_->offer(save, state);
}

std::optional<std::string_view> Task::restored_state() const {
    return runner_->restored_state();
}

std::filesystem::path Task::output_dir() const {
    return runner_->output_dir();
}

}  // namespace gruppetto
