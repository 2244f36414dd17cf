// Kernels of C and Fortran, whose values are bytes with sizes that only a call of map knows.
//
// A function's address differs between ranks, so each process registers its own before the farm
// starts, and jobs name the kernel.
#pragma once

#include <gruppetto/gruppetto.h>

#include <gruppetto/detail/job.hpp>

namespace gruppetto {

// Calls a kernel that does not follow C's convention.
using KernelAdapter = int (*)(gruppetto_kernel kernel, void* input, void* result,
                              const void* shared);

struct UntypedMap {
    gruppetto_kernel kernel;
    std::size_t count;
    const char* inputs;
    std::size_t input_size;
    char* results;
    std::size_t result_size;
    const char* shared;
    std::size_t shared_size;
    int* statuses;
};

// These two throw UsageError.
void register_untyped(std::string_view name, gruppetto_kernel kernel, KernelAdapter adapter);
detail::Job make_job(const UntypedMap& map);
void store_answers(const detail::Answers& answers, const UntypedMap& map);

}  // namespace gruppetto
