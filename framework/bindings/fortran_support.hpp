// What the Fortran module needs besides the C interface. Nothing with `detail` is public.
#pragma once

#include "bindings/untyped_kernel.hpp"

namespace gruppetto {

// The start of CFI_cdesc_t, which Fortran 2018 fixes. The rest differs between compilers.
struct FortranDescriptor {
    void* address;
    std::size_t element_size;
};

}  // namespace gruppetto

extern "C" {
int gruppetto_detail_register(const char* name, gruppetto_kernel kernel,
                              gruppetto::KernelAdapter adapter);
std::size_t gruppetto_detail_element_size(const gruppetto::FortranDescriptor* array);
int gruppetto_detail_wants_state();
// Makes `why` the latest error, and returns GRUPPETTO_BAD_CALL.
int gruppetto_detail_refuse(const char* why);
}
