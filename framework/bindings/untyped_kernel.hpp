// Kernels of C and Fortran, whose values are bytes with sizes that only a call of map or submit
// knows.
//
// A function's address differs between ranks, so each process registers its own before the farm
// starts, and jobs name the kernel.
#pragma once

#include <gruppetto/gruppetto.h>

#include <functional>
#include <gruppetto/detail/job.hpp>

namespace gruppetto {

// How a job's values differ from bytes of a fixed size.
struct Variation {
    bool resizable_result = false;  // in C
    // Which of them are Fortran's gruppetto_varying.
    bool varying_input = false;
    bool varying_result = false;
    bool varying_shared = false;

    void fields(auto& visit) {
        visit(resizable_result, varying_input, varying_result, varying_shared);
    }
    bool operator==(const Variation&) const = default;
};

// A task as its runner sees it.
struct UntypedTask {
    gruppetto_kernel kernel;
    std::string_view input;
    std::string_view shared;  // aligned, or without data() if it is empty
    std::size_t result_size;
    Variation variation;
};

// Calls a kernel as its language expects, and returns its status. If that is 0, it appends the
// result.
using KernelCaller = int (*)(const UntypedTask& task, std::string& result);

struct UntypedJob {
    std::string_view call;  // the user's, for messages
    gruppetto_kernel kernel;
    std::size_t count;
    std::size_t input_bytes;  // in all, or fewer if that is not known
    std::function<void(std::size_t position, std::string& out)> append_input;
    std::size_t result_size;
    std::string_view shared;
    Variation variation;
    detail::ValueTypes types;
};

// These throw UsageError.
void register_untyped(std::string_view name, gruppetto_kernel kernel, KernelCaller caller);
const std::string& registered_name(std::string_view call, gruppetto_kernel kernel);
// Of an array of `count` items with `size` bytes each.
void check_argument(std::string_view call, std::string_view name, const void* data,
                    std::size_t count, std::size_t size);
detail::Job make_job(const UntypedJob& untyped);

// Hands each result to `store`, and fills `statuses` unless that is null.
void store_answers(const detail::Answers& answers, int* statuses,
                   const std::function<void(std::size_t position, std::string_view)>& store);
// If a task has failed. `doubt` is added to the cause of a crash.
void throw_first_error(const detail::Answers& answers, const std::string& doubt = "");

}  // namespace gruppetto
