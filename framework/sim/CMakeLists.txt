add_library(gruppetto-sim STATIC simulated_runner.cpp simulated_worker.cpp simulation.cpp)
target_link_libraries(gruppetto-sim PUBLIC gruppetto gruppetto-internals)
