file(GLOB sources CONFIGURE_DEPENDS
  base/*.cpp bindings/*.cpp core/*.cpp launch/*.cpp master/*.cpp probes/*.cpp record/*.cpp
  wire/*.cpp worker/*.cpp)
add_library(gruppetto ${sources})
add_library(gruppetto::gruppetto ALIAS gruppetto)
set_target_properties(gruppetto PROPERTIES
  POSITION_INDEPENDENT_CODE ON VERSION ${PROJECT_VERSION} SOVERSION ${gruppetto_soversion})
target_compile_features(gruppetto PUBLIC cxx_std_20)
target_include_directories(gruppetto PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# For code of this project that uses the library's internals.
add_library(gruppetto-internals INTERFACE)
target_include_directories(gruppetto-internals INTERFACE
  ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/schedulers)
target_compile_definitions(gruppetto-internals INTERFACE GRUPPETTO_VERSION="${PROJECT_VERSION}")
target_link_libraries(gruppetto-internals INTERFACE fmt::fmt xxHash::xxhash)

target_include_directories(gruppetto SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_link_libraries(gruppetto
  PUBLIC Boost::serialization
  PRIVATE MPI::MPI_CXX Threads::Threads ${CMAKE_DL_LIBS} ${HDF5_C_LIBRARIES} PCRE2::8BIT
          $<BUILD_INTERFACE:gruppetto-internals> $<BUILD_INTERFACE:CLI11::CLI11>)
target_compile_definitions(gruppetto PRIVATE GRUPPETTO_MPIRUN="${gruppetto_mpirun}")
if(GRUPPETTO_HAS_BOOST_MPI)
  target_link_libraries(gruppetto PRIVATE Boost::mpi)
else()
  target_compile_definitions(gruppetto PRIVATE GRUPPETTO_PLAIN_MPI)
endif()
