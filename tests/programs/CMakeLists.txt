add_executable(kernels kernels.cpp namesake.cpp)
target_link_libraries(kernels PRIVATE gruppetto::gruppetto MPI::MPI_CXX)
# Its two files have kernels of one name.
set_target_properties(kernels PROPERTIES UNITY_BUILD OFF)

add_executable(unedited rebuilt.cpp namesake.cpp)
add_executable(edited rebuilt.cpp namesake.cpp)
target_compile_definitions(edited PRIVATE EDITED)
target_link_libraries(unedited PRIVATE gruppetto::gruppetto)
target_link_libraries(edited PRIVATE gruppetto::gruppetto)
set_target_properties(unedited edited PROPERTIES UNITY_BUILD OFF)

add_executable(futures futures.cpp)
target_link_libraries(futures PRIVATE gruppetto::gruppetto)

add_executable(large_work large_work/main.cpp large_work/callables.cpp large_work/other_line.cpp
  large_work/shared_values.cpp large_work/streams.cpp large_work/graphs.cpp large_work/seeds.cpp)
set_source_files_properties(large_work/other_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(large_work PRIVATE gruppetto::gruppetto)

add_executable(doomed_rank doomed_rank.cpp)
target_link_libraries(doomed_rank PRIVATE gruppetto::gruppetto)

add_executable(mpi_hello mpi_hello.cpp)
target_link_libraries(mpi_hello PRIVATE MPI::MPI_CXX)

add_library(no_flock MODULE no_flock.cpp)
set_target_properties(no_flock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

foreach(preloaded funneled_mpi hdf5_spy stalling_mpi)
  add_library(${preloaded} MODULE ${preloaded}.cpp)
  target_link_libraries(${preloaded} PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})
  set_target_properties(${preloaded} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()

add_library(odd_file_system MODULE odd_file_system.cpp)
target_link_libraries(odd_file_system PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(odd_file_system PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_executable(c_kernels c_kernels.c)
target_link_libraries(c_kernels PRIVATE gruppetto::gruppetto)

find_package(OpenMP REQUIRED COMPONENTS C CXX)
add_executable(early_threads early_threads.cpp)
target_link_libraries(early_threads PRIVATE gruppetto::gruppetto OpenMP::OpenMP_CXX)

add_library(plain_code SHARED plain_code.c)
target_link_libraries(plain_code PRIVATE OpenMP::OpenMP_C)
gruppetto_instrument(plain_code EXCLUDE_FUNCTIONS left_out_step)
add_executable(reporters reporters.cpp)
target_link_libraries(reporters PRIVATE plain_code gruppetto::gruppetto)

if(GRUPPETTO_FORTRAN)
  find_package(OpenMP REQUIRED COMPONENTS Fortran)
  add_executable(fortran_kernels fortran_kernels.f90)
  target_link_libraries(fortran_kernels PRIVATE gruppetto::fortran OpenMP::OpenMP_Fortran)
  set_target_properties(fortran_kernels PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

add_library(fake_nvml MODULE fake_nvml.cpp)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fake_nvml)

add_subdirectory(embedded)
add_subdirectory(resources)
add_subdirectory(untyped)
add_subdirectory(values)
