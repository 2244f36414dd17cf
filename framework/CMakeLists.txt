# For code of this project that uses the library's internals.
add_library(gruppetto-internals INTERFACE)
target_include_directories(gruppetto-internals INTERFACE
  ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/schedulers)
target_compile_definitions(gruppetto-internals INTERFACE GRUPPETTO_VERSION="${PROJECT_VERSION}")
target_link_libraries(gruppetto-internals INTERFACE fmt::fmt xxHash::xxhash)

# Before glibc 2.34, timers are in librt.
set(dependencies MPI::MPI_CXX Threads::Threads rt ${CMAKE_DL_LIBS} ${HDF5_C_LIBRARIES} PCRE2::8BIT)
if(GRUPPETTO_HAS_BOOST_MPI)
  list(APPEND dependencies Boost::mpi)
endif()

# The library's code with all its symbols, which the command and the unit tests link.
file(GLOB sources CONFIGURE_DEPENDS
  base/*.cpp bindings/*.cpp core/*.cpp launch/*.cpp master/*.cpp probes/*.cpp record/*.cpp
  wire/*.cpp worker/*.cpp)
add_library(gruppetto-parts STATIC ${sources})
set_target_properties(gruppetto-parts PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(gruppetto-parts PUBLIC include)
target_include_directories(gruppetto-parts SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_link_libraries(gruppetto-parts
  PUBLIC Boost::serialization gruppetto-internals
  PRIVATE ${dependencies} CLI11::CLI11)
target_compile_definitions(gruppetto-parts PRIVATE GRUPPETTO_MPIRUN="${gruppetto_mpirun}")
if(NOT GRUPPETTO_HAS_BOOST_MPI)
  target_compile_definitions(gruppetto-parts PRIVATE GRUPPETTO_PLAIN_MPI)
endif()

# The library that users link: the same code with only its public symbols.
add_sealed_library(gruppetto gruppetto-parts)
add_library(gruppetto::gruppetto ALIAS gruppetto)
set_target_properties(gruppetto PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${gruppetto_soversion})
target_compile_features(gruppetto PUBLIC cxx_std_20)
target_include_directories(gruppetto PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(gruppetto
  PUBLIC Boost::serialization
  PRIVATE ${dependencies} $<BUILD_INTERFACE:fmt::fmt>)
