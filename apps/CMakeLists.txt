# What turns a user's input into tasks is tested and fuzzed apart from the command.
file(GLOB sources CONFIGURE_DEPENDS gruppetto/input/*.cpp)
add_library(gruppetto-task-list OBJECT ${sources})
target_include_directories(gruppetto-task-list PUBLIC gruppetto gruppetto/input)
target_link_libraries(gruppetto-task-list PUBLIC gruppetto-tasks)

file(GLOB sources CONFIGURE_DEPENDS gruppetto/*.cpp)
add_executable(gruppetto-command ${sources})
set_target_properties(gruppetto-command PROPERTIES OUTPUT_NAME gruppetto)
target_link_libraries(gruppetto-command PRIVATE gruppetto-task-list gruppetto-launch
  gruppetto-analysis gruppetto-training nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

if(GRUPPETTO_BUILD_EXAMPLES)
  foreach(example evolution hello lookup mandelbrot nbody pricing straggler)
    add_executable(${example} examples/${example}.cpp)
    target_link_libraries(${example} PRIVATE gruppetto::gruppetto)
  endforeach()
  add_subdirectory(examples)
endif()
