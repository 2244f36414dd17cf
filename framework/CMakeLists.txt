# The layers, from the bottom up. Each sees those that it names, and what they see.
# Before glibc 2.34, timers are in librt.
set(system_libraries Threads::Threads rt ${CMAKE_DL_LIBS})
set(mpi_libraries MPI::MPI_CXX)
if(GRUPPETTO_HAS_BOOST_MPI)
  list(APPEND mpi_libraries Boost::mpi)
endif()

add_layer(base FOLDERS base LINKS PCRE2::8BIT ${system_libraries})
add_layer(model FOLDERS model SEES base)
add_layer(core FOLDERS core SEES model)
add_layer(tasks FOLDERS tasks SEES model)
add_layer(policies ROOT ../schedulers FOLDERS . adaptive learning SEES core)
add_layer(wire FOLDERS wire SEES model)
add_layer(mpi FOLDERS wire/mpi SEES wire LINKS ${mpi_libraries})
add_layer(tcp FOLDERS wire/tcp SEES wire LINKS OpenSSL::SSL)
add_layer(probes FOLDERS probes SEES model LINKS hwloc::hwloc elfutils::dw elfutils::elf)
add_layer(kernels FOLDERS kernels SEES probes)
add_layer(record FOLDERS record SEES probes tasks)
add_layer(hdf5 FOLDERS record/hdf5 SEES record LINKS ${hdf5_for_command})
add_layer(node FOLDERS node SEES core wire kernels record)
add_layer(jobs FOLDERS master/jobs SEES core kernels record)
add_layer(master FOLDERS master SEES jobs tcp hdf5 policies)
add_layer(runtime FOLDERS runtime SEES master node)
add_layer(launch FOLDERS launch SEES runtime mpi LINKS CLI11::CLI11)
add_layer(bindings FOLDERS bindings SEES launch LINKS elfutils::dw)
add_layer(embedded FOLDERS embedded SEES bindings LINKS MPI::MPI_CXX)
set(linked_layers
  base model core tasks policies wire mpi tcp probes kernels record hdf5 node jobs master runtime launch
  bindings embedded)

# Only the command needs these, so a linked program has none of them.
add_layer(analysis FOLDERS analysis SEES core record LINKS nlohmann_json::nlohmann_json)
add_layer(sim FOLDERS sim SEES policies jobs)
add_layer(training ROOT ../schedulers FOLDERS learning/training SEES sim)

target_include_directories(gruppetto-base PUBLIC include)
target_compile_definitions(gruppetto-base PUBLIC GRUPPETTO_VERSION="${PROJECT_VERSION}")
target_link_libraries(gruppetto-base PUBLIC fmt::fmt xxHash::xxhash Boost::serialization)
target_include_directories(gruppetto-hdf5 SYSTEM PUBLIC ${HDF5_C_INCLUDE_DIRS})
target_compile_definitions(gruppetto-launch PRIVATE GRUPPETTO_MPIRUN="${gruppetto_mpirun}")
if(NOT GRUPPETTO_HAS_BOOST_MPI)
  target_compile_definitions(gruppetto-mpi PRIVATE GRUPPETTO_PLAIN_MPI)
endif()

# The library that users link: those layers, with only the public symbols.
list(TRANSFORM linked_layers PREPEND gruppetto-)
add_sealed_library(gruppetto PARTS ${linked_layers})
add_library(gruppetto::gruppetto ALIAS gruppetto)
set_target_properties(gruppetto PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${gruppetto_soversion})
target_compile_features(gruppetto PUBLIC cxx_std_20)
target_include_directories(gruppetto PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(gruppetto
  PUBLIC Boost::serialization
  PRIVATE ${mpi_libraries} ${system_libraries} ${HDF5_C_LIBRARIES} PCRE2::8BIT hwloc::hwloc OpenSSL::SSL
          elfutils::dw elfutils::elf $<BUILD_INTERFACE:fmt::fmt>)
