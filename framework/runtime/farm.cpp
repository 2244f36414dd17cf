// The constructor that launches a farm is in launch/, as it may end the process.
#include <exception>
#include <gruppetto/farm.hpp>

#include "base/float_environment.hpp"
#include "runtime/future_arguments.hpp"
#include "runtime/runtime.hpp"

namespace gruppetto {
namespace {

auto in_programs_floats(const auto& callback) {
    return [&callback](auto&&... arguments) {
        const FloatEnvironment floats(FloatsOf::program);
        return callback(arguments...);
    };
}

}  // namespace

Farm::~Farm() {
    const FloatEnvironment floats(FloatsOf::library);
    runtime_->finish(std::uncaught_exceptions() > 0);
}

std::size_t Farm::cancel_all() {
    const FloatEnvironment floats(FloatsOf::library);
    return runtime_->cancel_all();
}

detail::Answers detail::run_map(Runtime& runtime, Job&& job) {
    const FloatEnvironment floats(FloatsOf::library);
    return runtime.run({std::move(job)});
}

void detail::run_stream(Runtime& runtime, const StreamedJob& stream) {
    const FloatEnvironment floats(FloatsOf::library);
    StreamedJob calling_back = stream;
    calling_back.read = in_programs_floats(stream.read);
    calling_back.consume = in_programs_floats(stream.consume);
    runtime.for_each(calling_back);
}

std::shared_ptr<detail::Ticket> detail::start_future(Runtime& runtime, Job&& job) {
    const FloatEnvironment floats(FloatsOf::library);
    return runtime.submit(future_of(std::move(job), runtime.id()));
}

const std::shared_ptr<detail::Runtime>& detail::runtime_of(const Farm& farm) {
    return farm.runtime_;
}

}  // namespace gruppetto
