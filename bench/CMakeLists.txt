find_package(benchmark REQUIRED)

add_executable(parts_bench parts_bench.cpp)
target_link_libraries(parts_bench PRIVATE gruppetto-runtime benchmark::benchmark_main)

add_executable(large_farm large_farm.cpp)
target_link_libraries(large_farm PRIVATE gruppetto-runtime)

add_executable(farm_work farm_work.cpp)
target_link_libraries(farm_work PRIVATE gruppetto::gruppetto Threads::Threads)

add_executable(raw_mpi raw_mpi.cpp)
target_link_libraries(raw_mpi PRIVATE MPI::MPI_CXX)

add_executable(core_bench core_bench.cpp)
target_link_libraries(core_bench PRIVATE gruppetto-sim benchmark::benchmark_main)

add_executable(learning_sim learning_sim.cpp)
target_link_libraries(learning_sim PRIVATE gruppetto-training)

add_executable(packing packing.cpp)
target_link_libraries(packing PRIVATE gruppetto-sim)

add_executable(large_calls large_calls.cpp)
target_link_libraries(large_calls PRIVATE gruppetto::gruppetto)
target_include_directories(large_calls PRIVATE ../tests/programs)
