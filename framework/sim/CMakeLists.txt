add_library(gruppetto-sim STATIC
  bound.cpp
  capacity.cpp
  cluster.cpp
  csv.cpp
  detection.cpp
  distribution.cpp
  faults.cpp
  load_jobs.cpp
  past_run.cpp
  sacct.cpp
  simulated_runner.cpp
  simulated_worker.cpp
  simulation.cpp
  statistics.cpp
  tally.cpp
  task_model.cpp
  trace.cpp
  trial.cpp
  workload.cpp)
target_link_libraries(gruppetto-sim PUBLIC gruppetto gruppetto-internals)
