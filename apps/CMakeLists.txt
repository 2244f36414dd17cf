add_library(gruppetto-task-list OBJECT
  gruppetto/argument_table.cpp gruppetto/replacements.cpp gruppetto/task_list.cpp
  gruppetto/text_file.cpp)
target_include_directories(gruppetto-task-list PUBLIC gruppetto)
target_link_libraries(gruppetto-task-list PUBLIC gruppetto gruppetto-internals)

add_executable(gruppetto-command
  gruppetto/batch_script.cpp gruppetto/doctor.cpp gruppetto/main.cpp gruppetto/output.cpp
  gruppetto/policies.cpp gruppetto/report.cpp gruppetto/run.cpp gruppetto/submit.cpp)
set_target_properties(gruppetto-command PROPERTIES OUTPUT_NAME gruppetto)
target_link_libraries(gruppetto-command PRIVATE gruppetto-task-list nlohmann_json::nlohmann_json
  ${CMAKE_DL_LIBS})
target_sources(gruppetto-command PRIVATE gruppetto/simulate.cpp gruppetto/simulate_output.cpp
  gruppetto/train.cpp)
target_link_libraries(gruppetto-command PRIVATE gruppetto-sim gruppetto-training)

target_sources(gruppetto-command PRIVATE
  gruppetto/explain.cpp gruppetto/simulated_journal.cpp gruppetto/status.cpp)
target_link_libraries(gruppetto-command PRIVATE gruppetto-analysis)

if(GRUPPETTO_BUILD_EXAMPLES)
  foreach(example evolution hello lookup mandelbrot nbody pricing straggler)
    add_executable(${example} examples/${example}.cpp)
    target_link_libraries(${example} PRIVATE gruppetto::gruppetto)
  endforeach()
  add_subdirectory(examples)
endif()
