// Empties the buffers of the program's output: C++'s, C's and Fortran's.
#pragma once

#include <cstddef>

namespace gruppetto {

// Code of the Fortran module. Both wait for a statement that is using the unit.
struct FortranUnits {
    int (*unit_of)(const char* path, std::size_t length);  // -1 if the file has none
    void (*flush)(int unit);
};

// Null until a Fortran kernel is registered.
extern FortranUnits fortran_units;

// Standard output, and all of C's streams.
void flush_c_streams();
// Those, and Fortran's files. A child would otherwise write the same lines again.
void flush_before_fork();
// The same for a kernel, which may be inside a Fortran statement. That statement's unit is left
// out.
void flush_for_checkpoint();

}  // namespace gruppetto
