file(GLOB fortran_sources CONFIGURE_DEPENDS *.f90)
add_library(gruppetto-fortran ${fortran_sources})
add_library(gruppetto::fortran ALIAS gruppetto-fortran)
set_target_properties(gruppetto-fortran PROPERTIES
  EXPORT_NAME fortran
  EXPORT_COMPILE_COMMANDS OFF # clang-tidy reads that list
  Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/modules
  POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${gruppetto_soversion})
# Threads may call it at once, so no local variable may be static.
target_compile_options(gruppetto-fortran PRIVATE
  $<$<Fortran_COMPILER_ID:GNU>:-std=f2018 -frecursive>)
# Calls are checked against the kernels' debug information.
target_compile_options(gruppetto-fortran INTERFACE $<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-g>)
target_include_directories(gruppetto-fortran INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/modules>
  $<INSTALL_INTERFACE:${gruppetto_module_dir}>)
target_link_libraries(gruppetto-fortran PUBLIC gruppetto)

# gfortran warns of a variable in its own code that copies an array section, though that sets it.
set_source_files_properties(gruppetto.f90 PROPERTIES
  COMPILE_OPTIONS $<$<Fortran_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
