add_executable(resources resources.cpp)
target_link_libraries(resources PRIVATE gruppetto::gruppetto OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
# For the lines in its backtraces.
target_compile_options(resources PRIVATE -g1)

if(GRUPPETTO_FORTRAN)
  add_executable(fortran_faults fortran_faults.f90)
  target_link_libraries(fortran_faults PRIVATE gruppetto::fortran)
  set_target_properties(fortran_faults PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
