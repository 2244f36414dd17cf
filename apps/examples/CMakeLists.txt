# The examples in C and Fortran, and those that need other libraries.
add_executable(hello_c hello.c)
target_link_libraries(hello_c PRIVATE gruppetto::gruppetto)

add_executable(heat heat/main.c heat/plate.c)
target_link_libraries(heat PRIVATE gruppetto::gruppetto)
if(CMAKE_C_COMPILER_ID STREQUAL GNU) # Clang leaves out what it inlines
  set(exclusions EXCLUDE_FUNCTIONS mean_of_neighbours relax_row)
endif()
gruppetto_instrument(heat SOURCES heat/plate.c ${exclusions})
find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  target_link_libraries(heat PRIVATE OpenMP::OpenMP_C)
else()
  target_compile_options(heat PRIVATE -Wno-unknown-pragmas)
endif()

if(GRUPPETTO_FORTRAN)
  set(CMAKE_EXPORT_COMPILE_COMMANDS OFF) # clang-tidy reads that list
  add_executable(hello_fortran hello.f90)
  target_link_libraries(hello_fortran PRIVATE gruppetto::fortran)

  add_executable(legacy legacy/sweep.f90 legacy/shot.f)
  target_link_libraries(legacy PRIVATE gruppetto::fortran)
  gruppetto_instrument(legacy SOURCES legacy/shot.f)
endif()

# A PETSc serves only the MPI that it was built with, which its headers check.
find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(PETSc QUIET IMPORTED_TARGET PETSc>=3.17)
endif()
if(PETSc_FOUND)
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::PETSc MPI::MPI_CXX)
  check_cxx_source_compiles([[
    #include <petscsys.h>
    int main() { double* real = static_cast<PetscScalar*>(nullptr); return real != nullptr; }
  ]] GRUPPETTO_HAS_PETSC)
endif()
if(PETSc_FOUND AND GRUPPETTO_HAS_PETSC)
  add_executable(bratu bratu.cpp)
  set_target_properties(bratu PROPERTIES EXPORT_COMPILE_COMMANDS ON)
  target_link_libraries(bratu PRIVATE gruppetto::gruppetto PkgConfig::PETSc MPI::MPI_CXX)
endif()
