add_library(gruppetto
  base/file.cpp
  base/huge_pages.cpp
  base/pattern.cpp
  base/process.cpp
  base/program.cpp
  base/shell.cpp
  base/socket.cpp
  base/text.cpp
  bindings/farm_calls.cpp
  bindings/fortran_support.cpp
  bindings/status.cpp
  bindings/task_calls.cpp
  bindings/untyped_kernel.cpp
  core/bad_nodes.cpp
  core/checker.cpp
  core/facts.cpp
  core/farm_state.cpp
  core/master_checkpoints.cpp
  core/master_contact.cpp
  core/master_core.cpp
  core/master_deadline.cpp
  core/master_dispatch.cpp
  core/master_exclusions.cpp
  core/master_stragglers.cpp
  core/quartiles.cpp
  core/registry.cpp
  core/slow_hosts.cpp
  core/speed_flags.cpp
  core/speed_meter.cpp
  core/worker_core.cpp
  launch/command_line.cpp
  launch/farm.cpp
  launch/mpirun.cpp
  launch/options.cpp
  launch/rank.cpp
  launch/relay.cpp
  launch/requeue.cpp
  launch/supervisor.cpp
  launch/tether.cpp
  master/catalogue.cpp
  master/checkpoint_store.cpp
  master/console.cpp
  master/crew.cpp
  master/joblog.cpp
  master/journal_writer.cpp
  master/master.cpp
  master/open_jobs.cpp
  master/outlook.cpp
  master/placement.cpp
  master/recorder.cpp
  master/serial_farm.cpp
  master/session.cpp
  master/ticket.cpp
  probes/energy_counters.cpp
  probes/gpu_energy.cpp
  probes/host.cpp
  probes/host_load.cpp
  probes/process_tree.cpp
  probes/program_files.cpp
  probes/slurm.cpp
  probes/speed_probe.cpp
  probes/usage_meter.cpp
  record/checkpoint_file.cpp
  record/energy.cpp
  record/hdf5_record.cpp
  record/hdf5_table.cpp
  record/history.cpp
  record/journal.cpp
  record/journal_lock.cpp
  record/run_folder.cpp
  record/run_writer.cpp
  record/snapshot.cpp
  record/stored_run.cpp
  record/summary.cpp
  record/summary_text.cpp
  record/tables.cpp
  wire/channel.cpp
  wire/local_link.cpp
  wire/mpi_world.cpp
  wire/wire.cpp
  worker/command_runner.cpp
  worker/command_spawner.cpp
  worker/direct_command.cpp
  worker/host_watch.cpp
  worker/keeper.cpp
  worker/kernel_runner.cpp
  worker/kernel_runner_handle.cpp
  worker/kernel_table.cpp
  worker/output_relay.cpp
  worker/printed_progress.cpp
  worker/runner.cpp
  worker/runner_channels.cpp
  worker/running_task.cpp
  worker/task_runner.cpp
  worker/task_setting.cpp
  worker/worker.cpp)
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
  PRIVATE MPI::MPI_CXX Threads::Threads ${CMAKE_DL_LIBS} ${HDF5_C_LIBRARIES}
          $<BUILD_INTERFACE:gruppetto-internals> $<BUILD_INTERFACE:CLI11::CLI11>)
target_compile_definitions(gruppetto PRIVATE GRUPPETTO_MPIRUN="${gruppetto_mpirun}")
if(GRUPPETTO_HAS_BOOST_MPI)
  target_link_libraries(gruppetto PRIVATE Boost::mpi)
else()
  target_compile_definitions(gruppetto PRIVATE GRUPPETTO_PLAIN_MPI)
endif()
