# Finds MPI, its launcher, and a Boost.MPI that fits it. Sets gruppetto_mpirun and
# GRUPPETTO_HAS_BOOST_MPI.
set(MPI_CXX_SKIP_MPICXX ON)
# CMake would pair a given compiler wrapper with the first launcher on PATH.
if(NOT MPIEXEC_EXECUTABLE AND MPI_CXX_COMPILER MATCHES "^(.*/)?mpi(cxx|c\\+\\+|CC)([^/]*)$")
  find_program(MPIEXEC_EXECUTABLE mpiexec${CMAKE_MATCH_3} HINTS ${CMAKE_MATCH_1})
endif()
find_package(MPI REQUIRED COMPONENTS CXX)
if(NOT MPIEXEC_EXECUTABLE)
  message(FATAL_ERROR "MPI's launcher was not found; name it with -DMPIEXEC_EXECUTABLE=PATH")
endif()

# Debian's alternatives may be switched to another MPI after the build.
set(gruppetto_mpirun ${MPIEXEC_EXECUTABLE})
if(IS_SYMLINK ${gruppetto_mpirun})
  file(READ_SYMLINK ${gruppetto_mpirun} link)
  if(link MATCHES "^/etc/alternatives/")
    file(READ_SYMLINK ${link} gruppetto_mpirun)
  endif()
endif()

# A Boost.MPI serves only the MPI that it was built with, whose types are in its symbols' names.
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS serialization OPTIONAL_COMPONENTS mpi)
if(TARGET Boost::mpi)
  include(CheckCXXSourceCompiles)
  include(CMakePushCheckState)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_LIBRARIES Boost::mpi MPI::MPI_CXX)
  check_cxx_source_compiles([[
    #include <boost/mpi/group.hpp>
    int main() { return boost::mpi::group(MPI_GROUP_EMPTY, false).size(); }
  ]] GRUPPETTO_HAS_BOOST_MPI)
  cmake_pop_check_state()
endif()
if(NOT GRUPPETTO_HAS_BOOST_MPI)
  message(STATUS "No Boost.MPI fits this MPI, so Gruppetto calls MPI directly")
endif()
