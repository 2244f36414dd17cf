add_executable(kernels kernels.cpp namesake.cpp)
target_link_libraries(kernels PRIVATE gruppetto::gruppetto MPI::MPI_CXX)
# Its two files have kernels of one name.
set_target_properties(kernels PROPERTIES UNITY_BUILD OFF)

add_executable(mpi_hello mpi_hello.cpp)
target_link_libraries(mpi_hello PRIVATE MPI::MPI_CXX)

add_library(no_flock MODULE no_flock.cpp)
set_target_properties(no_flock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
