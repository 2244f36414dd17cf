// Calling a Fortran kernel in its runner, and moving values of the type gruppetto_varying.
#pragma once

#include "bindings/untyped_kernel.hpp"
#include "node/program_streams.hpp"

namespace gruppetto {

// What only Fortran code can do. The library does not link to it, as C programs have none.
struct FortranHooks {
    int (*call)(gruppetto_kernel kernel, void* input, void* result, const void* shared);
    // For a gruppetto_varying. Its bytes are each component's length in 8 bytes and its elements.
    void (*pack)(const void* value, std::string* bytes);
    void (*unpack)(void* value, const char* bytes);
    // Three of that type, for a kernel's arguments.
    void* input;
    void* result;
    void* shared;
    FortranUnits units;
};

// Set when a Fortran kernel is registered.
extern FortranHooks fortran_hooks;

int call_fortran_kernel(const UntypedTask& task, std::string& result);

}  // namespace gruppetto
