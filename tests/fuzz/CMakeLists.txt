if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
  message(FATAL_ERROR "GRUPPETTO_FUZZ needs clang: add -DCMAKE_CXX_COMPILER=clang++")
endif()

# Only the code that reads outside bytes is built again, with coverage and sanitizers.
set(fuzzed_sources
  apps/gruppetto/input/argument_table.cpp
  apps/gruppetto/input/habits.cpp
  apps/gruppetto/input/replacements.cpp
  apps/gruppetto/input/task_input.cpp
  apps/gruppetto/input/attribute_reader.cpp
  framework/base/bash_syntax.cpp
  framework/base/controls.cpp
  framework/base/file.cpp
  framework/base/hints.cpp
  framework/base/huge_pages.cpp
  framework/base/lines.cpp
  framework/base/page_releaser.cpp
  framework/base/pattern.cpp
  framework/base/process.cpp
  framework/base/program.cpp
  framework/base/shell.cpp
  framework/base/table_reader.cpp
  framework/base/text.cpp
  framework/base/text_file.cpp
  framework/model/facts.cpp
  framework/model/resources.cpp
  framework/probes/slurm_duration.cpp
  framework/record/declarations.cpp
  framework/record/energy.cpp
  framework/record/history.cpp
  framework/record/journal.cpp
  framework/record/kept_values.cpp
  framework/record/summary.cpp
  framework/record/summary_text.cpp
  framework/record/requests.cpp
  framework/record/task_statuses.cpp
  framework/record/task_steps.cpp
  framework/record/totals.cpp
  framework/record/value_layout.cpp
  framework/record/value_text.cpp
  framework/sim/sacct.cpp
  framework/sim/trace.cpp
  framework/sim/trace_table.cpp
  framework/sim/workload.cpp
  framework/tasks/attributes.cpp
  framework/tasks/command_steps.cpp
  framework/tasks/dependencies.cpp
  framework/tasks/names.cpp
  framework/tasks/task_list.cpp
  framework/tasks/task_table.cpp
  framework/wire/channel.cpp
  framework/wire/frame_stream.cpp)
list(TRANSFORM fuzzed_sources PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(gruppetto-fuzzed STATIC ${fuzzed_sources})
target_include_directories(gruppetto-fuzzed PUBLIC ${PROJECT_SOURCE_DIR}/apps/gruppetto/input
  ${PROJECT_SOURCE_DIR}/framework ${PROJECT_SOURCE_DIR}/framework/include ${PROJECT_SOURCE_DIR}/schedulers)
target_link_libraries(gruppetto-fuzzed PUBLIC fmt::fmt xxHash::xxhash PCRE2::8BIT)
target_compile_definitions(gruppetto-fuzzed PUBLIC _GLIBCXX_ASSERTIONS)
target_compile_options(gruppetto-fuzzed PUBLIC
  -O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
target_link_options(gruppetto-fuzzed PUBLIC -fsanitize=fuzzer,address,undefined)

add_custom_target(fuzzers)
foreach(reader journal task_list trace wire)
  add_executable(fuzz_${reader} ${reader}.cpp)
  target_link_libraries(fuzz_${reader} PRIVATE gruppetto-fuzzed)
  add_dependencies(fuzzers fuzz_${reader})
endforeach()

# This one drives the whole master, so it is linked with the layers themselves.
foreach(layer master wire)
  target_compile_options(gruppetto-${layer} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
add_executable(fuzz_peer peer.cpp)
target_link_libraries(fuzz_peer PRIVATE gruppetto-master)
target_compile_options(fuzz_peer PRIVATE -fsanitize=fuzzer-no-link)
target_link_options(fuzz_peer PRIVATE -fsanitize=fuzzer)
add_dependencies(fuzzers fuzz_peer)
