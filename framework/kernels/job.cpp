// What the public headers only declare, so that programs compile faster.
#include <gruppetto/detail/job.hpp>

namespace gruppetto {

TaskError::TaskError(std::uint64_t task, const std::string& cause)
    : std::runtime_error("task " + std::to_string(task) + " failed: " + cause),
      task_(task),
      cause_(cause) {}

namespace detail {

CallersJob::CallersJob() = default;
CallersJob::CallersJob(CallersJob&& other) noexcept = default;
CallersJob::~CallersJob() = default;

Answers::Answers() = default;
Answers::Answers(Answers&& other) noexcept = default;
Answers& Answers::operator=(Answers&& other) noexcept = default;
Answers::~Answers() = default;

void Answers::throw_first_error() {
    if (!errors.empty()) throw TaskError(errors.begin()->second);
}

std::string_view Answers::take_block() {
    std::string next;
    if (!results.empty()) next = std::move(results.extract(results.begin()).mapped());
    taken_.swap(next);
    return taken_;
}

}  // namespace detail
}  // namespace gruppetto
