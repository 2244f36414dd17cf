add_executable(phases phases.cpp)
target_link_libraries(phases PRIVATE gruppetto::gruppetto MPI::MPI_CXX)

add_executable(c_phases c_phases.c)
target_link_libraries(c_phases PRIVATE gruppetto::gruppetto MPI::MPI_CXX)

if(GRUPPETTO_FORTRAN)
  find_package(MPI REQUIRED COMPONENTS Fortran)
  add_executable(fortran_phases fortran_phases.f90)
  target_link_libraries(fortran_phases PRIVATE gruppetto::fortran MPI::MPI_Fortran)
  set_target_properties(fortran_phases PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
