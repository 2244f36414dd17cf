// The constructor that launches a farm is in launch/, as it may end the process.
#include <exception>
#include <gruppetto/farm.hpp>

#include "runtime/future_arguments.hpp"
#include "runtime/runtime.hpp"

namespace gruppetto {

Farm::~Farm() {
    runtime_->finish(std::uncaught_exceptions() > 0);
}

std::size_t Farm::cancel_all() {
    return runtime_->cancel_all();
}

detail::Answers detail::run_map(Runtime& runtime, Job&& job) {
    return runtime.run({std::move(job)});
}

void detail::run_stream(Runtime& runtime, const StreamedJob& stream) {
    runtime.for_each(stream);
}

std::shared_ptr<detail::Ticket> detail::start_future(Runtime& runtime, Job&& job) {
    return runtime.submit(future_of(std::move(job), runtime.id()));
}

const std::shared_ptr<detail::Runtime>& detail::runtime_of(const Farm& farm) {
    return farm.runtime_;
}

}  // namespace gruppetto
